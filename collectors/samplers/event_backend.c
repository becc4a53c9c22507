#include "collectors/samplers/event_backend.h"

#include <string.h>

#include "collectors/perf/event.h"
#include "collectors/perf/event_generic.h"
#include "collectors/perf/pmu.h"
#include "collectors/samplers/pebs.h"

/* Periods are not round, so that sampling does not fall into step with timers and loops. */
#define HARDWARE_PERIOD 100003
#define SOFTWARE_PERIOD 101

static const struct pace {
    uint32_t type;
    uint32_t config;
    uint64_t period;
    uint64_t slowest_rate; /* as in struct backend */
} paces[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 10000019, 200000000},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, 10000019, 200000000},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 10000019, 20000000},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, 2000003, 0},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, NS_PER_SECOND / 99, NS_PER_SECOND},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, NS_PER_SECOND / 99, 0},
};

static struct pace pace_of(const struct perf_request *part)
{
    for (size_t i = 0; i < ARRAY_LENGTH(paces); i++)
        if (paces[i].type == part->type && paces[i].config == (uint32_t)part->config)
            return paces[i];
    return (struct pace){.period =
                             part->type == PERF_TYPE_SOFTWARE ? SOFTWARE_PERIOD : HARDWARE_PERIOD};
}

static struct health find_obstacle(const struct event *event, const struct platform *platform)
{
    if (event->verdict != EVENT_FOUND)
        return event_obstacle(event);

    const struct perf_request *part = &event->parts[0];

    if (event->part_count > MAX_CORE_KINDS || event_is_ebb(event, &platform->cpu) ||
        (part->pmu[0] && !pmu_is_core(platform->roots.sysfs, part->pmu)))
        return health_make(HEALTH_UNSUPPORTED, "no_event", "list it under collectors.counters",
                           "%s cannot be sampled: only the cores' own events can", event->name);
    if (part->period && part->period < MIN_HARDWARE_PERIOD &&
        (part->type != PERF_TYPE_SOFTWARE || request_is_clock(part)))
        return health_make(HEALTH_UNSUPPORTED, "period", "use a period of at least 10000",
                           "the period of %s would swamp the machine", event->name);
    return HEALTH_OK;
}

void event_backend(struct perf_backend *backend, const char *text, const struct platform *platform)
{
    struct sampler_info info = {.measures = BIT(MEASURES_SAMPLES)};
    struct perf_request first = {0};
    struct event event;

    if (strcmp(text, PEBS_NAME) == 0) {
        pebs_backend(backend, PEBS_PERIOD, platform);
        return;
    }
    if (event_parse(&event, text, platform->roots.sysfs))
        first = event.parts[0];

    struct pace pace = pace_of(&first);

    /* No PERF_SAMPLE_PERIOD: with it, a software event ignores its period and samples each hit. */
    first.sample_type = PERF_SAMPLE_IP;
    info.period = first.period = first.period ? first.period : pace.period;
    snprintf(info.name, sizeof(info.name), "%s", event.name);
    perf_backend_init(backend, &info, &first, perf_ring_bytes(first.period), platform);
    backend->base.slowest_rate = first.flags ? 0 : pace.slowest_rate;
    backend->base.obstacle = find_obstacle(&event, platform);
    /* Or idle time would pass for kernel time. */
    if (request_is_clock(&first))
        backend->kinds[0].request.flags |= EXCLUDE_IDLE;
    for (size_t i = 1; i < event.part_count && i < MAX_CORE_KINDS; i++)
        perf_backend_add_kind(backend, &event.parts[i]);
    event_free(&event);
}
