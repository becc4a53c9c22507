#include "collectors/samplers/events.h"

#include <string.h>

/* Periods are not round, so that sampling does not fall into step with timers and loops. */
const struct generic_event generic_events[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 10000019, 200000000},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 10000019, 20000000},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 100003, 0},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 100003, 0},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, NS_PER_SECOND / 99, NS_PER_SECOND},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 101, 0},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 101, 0},
};

const size_t generic_event_count = ARRAY_LENGTH(generic_events);

const struct generic_event *generic_event_find(const char *name)
{
    for (size_t i = 0; i < generic_event_count; i++)
        if (strcmp(generic_events[i].name, name) == 0)
            return &generic_events[i];
    return NULL;
}

void generic_event_source(struct perf_source *source, const struct generic_event *event,
                          const struct platform *platform)
{
    struct sampler_info info = {.period = event->period, .measures = BIT(MEASURES_SAMPLES)};
    /* No PERF_SAMPLE_PERIOD: with it, a software event ignores its period and samples each hit. */
    struct perf_request request = {
        .type = event->type,
        .config = event->config,
        .period = event->period,
        .sample_type = PERF_SAMPLE_IP,
        /* Or idle time would pass for kernel time. */
        .exclude_idle =
            event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_CPU_CLOCK,
    };

    snprintf(info.name, sizeof(info.name), "%s", event->name);
    perf_source_init(source, &info, &request, perf_ring_bytes(request.period), platform);
    source->base.slowest_rate = event->slowest_rate;
}
