/* The listed perf events as samplers, or the best that can stand in where IBS does not run. */
#include "collectors/api/collector.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/perf/pmu.h"
#include "collectors/samplers/event_backend.h"
#include "collectors/samplers/pebs.h"

/* Without IBS, the first of these that the machine has is sampled. */
static const char *const stand_ins[] = {PEBS_NAME, "cycles", "cpu-clock"};

struct sampled_event {
    bool is_active;
    bool is_on_core; /* it takes one of the cores' hardware counters */
    struct perf_backend backend;
    struct sampler sampler;
    char text[];
};

struct samplers {
    struct sampled_event **events; /* the stand-ins come first */
    size_t count, stand_in_count;
};

/* NULL if there is no memory. */
static struct sampled_event *new_event(const char *text, const struct collector_context *context)
{
    struct sampled_event *event = calloc(1, sizeof(*event) + strlen(text) + 1);

    if (!event)
        return NULL;
    memcpy(event->text, text, strlen(text) + 1);
    event_backend(&event->backend, text, context->platform);
    perf_backend_attribute(&event->backend, context->needs);
    event->is_on_core =
        pmu_counts_on_core(context->platform->roots.sysfs, &event->backend.kinds[0].request);
    sampler_init(&event->sampler, &event->backend.base, context->owner);
    return event;
}

static void detach(void *state, int64_t now_ns)
{
    struct samplers *samplers = state;

    for (size_t i = 0; i < samplers->count; i++)
        sampler_detach(&samplers->events[i]->sampler, now_ns);
}

static void free_events(void *state)
{
    struct samplers *samplers = state;

    while (samplers->count)
        free(samplers->events[--samplers->count]);
    free(samplers->events);
}

/* An event that is open already changes places with its new double. */
static void keep_if_open(struct samplers *running, struct sampled_event **wanted)
{
    for (size_t i = 0; i < running->count; i++) {
        struct sampled_event *open = running->events[i];

        if (strcmp(open->text, (*wanted)->text) == 0) {
            running->events[i] = *wanted;
            *wanted = open;
            return;
        }
    }
}

static bool configure(void *state, const struct collector_context *context,
                      const struct collector_settings *settings, const struct reading_sink *sink,
                      int64_t now_ns)
{
    const struct string_list *listed = &settings->samplers.listed;
    size_t first_listed = settings->samplers.automatic ? ARRAY_LENGTH(stand_ins) : 0;
    struct samplers *running = state, wanted = {.events = calloc(first_listed + listed->count + 1,
                                                                 sizeof(struct sampled_event *)),
                                                .stand_in_count = first_listed};

    (void)sink;
    if (!wanted.events)
        return false;
    for (size_t i = 0; i < first_listed + listed->count; i++) {
        wanted.events[wanted.count++] =
            new_event(i < first_listed ? stand_ins[i] : listed->items[i - first_listed], context);
        if (!wanted.events[i]) {
            free_events(&wanted);
            return false;
        }
    }
    for (size_t i = 0; i < wanted.count; i++)
        keep_if_open(running, &wanted.events[i]);
    detach(running, now_ns);
    free_events(running);
    *running = wanted;
    return true;
}

/* Like IBS, the load-latency facility serves one event at a time. */
static bool is_exclusive(const struct sampled_event *event)
{
    return event->backend.decoder.payload == PAYLOAD_DATA_SOURCE;
}

static const struct health *pause_of(const struct sampled_event *event,
                                     const struct collector_sweep *sweep)
{
    if (sweep->all_pause)
        return sweep->all_pause;
    if (is_exclusive(event) && sweep->exclusive_pause)
        return sweep->exclusive_pause;
    return event->is_on_core ? sweep->core_pause : NULL;
}

static void sweep_event(struct sampled_event *event, struct collector_sweep *sweep)
{
    struct sweep cpus = sweep->cpus;

    /* A CPU that is busy with a guest is then rightly silent. */
    if (event->is_on_core && sweep->excludes_guests)
        cpus.busy = NULL;
    if (event->is_active)
        collector_sweep_sampler(&event->sampler, &cpus, pause_of(event, sweep));
    else
        sampler_detach(&event->sampler, cpus.now_ns);
    sweep->holds_hardware |=
        (event->is_on_core || is_exclusive(event)) && sampler_holds(&event->sampler);
}

static struct collector_status sweep_events(void *state, struct collector_sweep *sweep)
{
    const struct samplers *samplers = state;
    struct collector_status status = COLLECTOR_OFF;
    bool needs_stand_in = !sweep->has_ibs, samples_on_core = false;

    if (samplers->stand_in_count && sweep->has_ibs)
        status.health = health_make(HEALTH_OFF, "not_needed", "", "IBS runs in its place");
    for (size_t i = 0; i < samplers->count; i++) {
        struct sampled_event *event = samplers->events[i];

        event->is_active = needs_stand_in || i >= samplers->stand_in_count;
        sweep_event(event, sweep);
        samples_on_core |= event->is_on_core && sampler_holds(&event->sampler);
        needs_stand_in &=
            i + 1 < samplers->stand_in_count && event->sampler.health.state == HEALTH_UNSUPPORTED;
        if (event->is_active && !needs_stand_in)
            collector_status_add(&status, &event->sampler);
    }
    if (sweep->excludes_guests && samples_on_core)
        collector_status_exclude_guests(&status);
    return status;
}

static void visit_samplers(const void *state, sampler_visitor *visit, void *context)
{
    const struct samplers *samplers = state;

    for (size_t i = 0; i < samplers->count; i++)
        visit(context, &samplers->events[i]->sampler);
}

static void add_needs(const void *state, struct collector_needs *needs)
{
    const struct samplers *samplers = state;

    /* A stand-in for IBS stops once IBS works, so the two never need room together. */
    for (size_t i = 0; i < samplers->count; i++)
        if (samplers->events[i]->is_active)
            collector_needs_add(needs, &samplers->events[i]->sampler,
                                i >= samplers->stand_in_count || !needs->descriptors);
}

const struct collector samplers_collector = {
    .name = "samplers",
    .state_size = sizeof(struct samplers),
    .configure = configure,
    .sweep = sweep_events,
    .detach = detach,
    .free = free_events,
    .visit_samplers = visit_samplers,
    .add_needs = add_needs,
};
