#include "agent/commands/events/survey.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectors/memory_sampler.h"
#include "collectors/perf/access.h"
#include "collectors/perf/event_generic.h"
#include "collectors/perf/open.h"
#include "collectors/perf/pmu.h"
#include "collectors/samplers/pebs.h"
#include "collectors/uncore/uncore.h"

#define TRIAL_PERIOD 10000000

/* The event is never enabled, so it takes the hardware from nobody. */
static struct health try_part(struct perf_request part, const char *name,
                              const struct platform *platform)
{
    char *cpus = pmu_read_cpus(platform->roots.sysfs, part.pmu);

    part.cpu = cpus ? (uint32_t)strtoul(cpus, NULL, 10) : (uint32_t)sched_getcpu();
    free(cpus);

    int fd = perf_open(platform, &part, NO_LEADER);

    if (fd < 0)
        return perf_explain_open(platform, name, part.cpu, -fd);
    close(fd);
    return HEALTH_OK;
}

static json_t *hex_json(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

static json_t *part_json(const struct perf_request *part, const char *sysfs)
{
    static const char *const exclusions[] = {"user", "kernel", "hv", "idle", "host", "guest"};
    char *cpus = pmu_read_cpus(sysfs, part->pmu);
    json_t *excluded = json_array();

    for (size_t i = 0; i < ARRAY_LENGTH(exclusions); i++)
        if (part->flags & ((uint32_t)EXCLUDE_USER << i))
            excluded = json_push(excluded, json_string(exclusions[i]));

    json_t *json =
        json_pack("{so sI so so so so si so}", "pmu", json_text(part->pmu), "type",
                  (json_int_t)part->type, "config", hex_json(part->config), "config1",
                  hex_json(part->config1), "config2", hex_json(part->config2), "exclude", excluded,
                  "precise_ip", part->precise_ip, "cpus", json_text(cpus ? cpus : "all"));

    free(cpus);
    return json;
}

static json_t *event_json(const char *name, const struct health *health, json_t *parts)
{
    return json_pack("{so sb ss so ss so}", "event", json_text(name), "opens",
                     health->state == HEALTH_RUNNING, "reason", health->reason, "cause",
                     json_text(health->cause), "fix", health->fix, "parts", parts);
}

json_t *survey_event(const struct event *event, const struct platform *platform)
{
    struct health health = event->verdict == EVENT_FOUND ? HEALTH_OK : event_obstacle(event);
    json_t *parts = json_array();

    for (size_t i = 0; event->verdict == EVENT_FOUND && i < event->part_count; i++) {
        struct perf_request counting = event->parts[i];

        parts = json_push(parts, part_json(&counting, platform->roots.sysfs));
        counting.period = counting.precise_ip = 0;
        if (health.state == HEALTH_RUNNING)
            health = try_part(counting, event->name, platform);
    }
    return json_put(
        json_put(event_json(event->name, &health, parts), "scale", json_real(event->scale)), "unit",
        json_text(event->unit));
}

static json_t *survey_text(const char *text, const struct platform *platform)
{
    struct event event;

    event_parse(&event, text, platform->roots.sysfs);

    json_t *json = survey_event(&event, platform);

    event_free(&event);
    return json;
}

static json_t *source_json(const char *name, const char *kind, json_t *events)
{
    return json_pack("{so ss so}", "source", json_text(name), "kind", kind, "events", events);
}

static json_t *survey_generic(const char *name, uint32_t type, const struct platform *platform)
{
    json_t *events = json_array();

    for (size_t i = 0; i < generic_event_count; i++)
        if (generic_events[i].type == type)
            events = json_push(events, survey_text(generic_events[i].name, platform));
    return source_json(name, "generic names", events);
}

/* A PMU without aliases is tried with its event 0. */
static json_t *survey_pmu(const char *pmu, const struct platform *platform)
{
    const char *sysfs = platform->roots.sysfs;
    struct listing aliases = pmu_list_part(sysfs, pmu, "events"),
                   fields = pmu_list_part(sysfs, pmu, "format");
    json_t *events = json_array(), *terms = json_array();
    char text[EVENT_NAME_SIZE + 1];

    for (size_t i = 0; !i || i < aliases.count; i++) {
        snprintf(text, sizeof(text), "%s/%s/", pmu,
                 aliases.count ? aliases.entries[i]->d_name : "config=0");
        events = json_push(events, survey_text(text, platform));
    }
    for (size_t i = 0; i < fields.count; i++)
        terms = json_push(terms, json_text(fields.entries[i]->d_name));
    listing_free(&aliases);
    listing_free(&fields);
    return json_put(source_json(pmu, pmu_is_uncore(sysfs, pmu) ? "uncore PMU" : "PMU", events),
                    "terms", terms);
}

struct bandwidth {
    const struct platform *platform;
    json_t *events;
};

static void add_bandwidth_event(void *context, const struct uncore_event *one)
{
    struct bandwidth *bandwidth = context;
    json_t *json = survey_event(one->event, bandwidth->platform);

    json = json_put(
        json, "measures",
        json_sprintf("%s %s", one->type == &dram_readings ? "dram" : "link", one->direction));
    json = json_put(json, "bytes_per_count", json_real((double)one->bytes / one->counts));
    bandwidth->events = json_push(bandwidth->events, json);
}

static json_t *survey_bandwidth(const struct platform *platform)
{
    struct bandwidth bandwidth = {platform, json_array()};
    struct health health = uncore_visit(platform, add_bandwidth_event, &bandwidth);

    if (health.state != HEALTH_RUNNING)
        bandwidth.events = json_push(bandwidth.events, event_json("uncore", &health, json_array()));
    return source_json("bandwidth", "what `uncore: auto` counts", bandwidth.events);
}

static json_t *survey_memory(const struct platform *platform)
{
    uint32_t cpu = (uint32_t)sched_getcpu();
    struct memory_sampler memory;
    json_t *parts = json_array();

    memory_sampler_init(&memory, TRIAL_PERIOD, PEBS_PERIOD, cpu, platform);

    struct health health = memory.backend->obstacle;
    bool is_encoded = health.state == HEALTH_RUNNING && memory.backend == &memory.perf->base;
    struct cpu_reader *reader = health.state == HEALTH_RUNNING
                                    ? memory.backend->open(memory.backend, cpu, 0, &health)
                                    : NULL;

    if (reader)
        reader->ops->close(reader);
    for (size_t i = 0; is_encoded && i < memory.perf->kind_count; i++) {
        const struct core_kind *kind = &memory.perf->kinds[i];
        json_t *part = part_json(&kind->request, platform->roots.sysfs);

        if (kind->has_leader)
            part = json_put(part, "leader", part_json(&kind->leader, platform->roots.sysfs));
        parts = json_push(parts, part);
    }
    return source_json("memory", "sampler",
                       json_pack("[o]", event_json(memory.backend->info.name, &health, parts)));
}

json_t *survey_machine(const struct platform *platform)
{
    struct listing pmus = pmu_list(platform->roots.sysfs);
    json_t *sources = json_pack("[oooo]", survey_memory(platform), survey_bandwidth(platform),
                                survey_generic("hardware", PERF_TYPE_HARDWARE, platform),
                                survey_generic("software", PERF_TYPE_SOFTWARE, platform));

    for (size_t i = 0; i < pmus.count; i++) {
        const char *pmu = pmus.entries[i]->d_name;

        if (pmu_is_harmless(pmu) && strcmp(pmu, "software") != 0 && strncmp(pmu, "ibs_", 4) != 0)
            sources = json_push(sources, survey_pmu(pmu, platform));
    }
    listing_free(&pmus);
    return sources;
}
