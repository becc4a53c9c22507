/* Ordinary perf events as samplers, for machines without IBS. */
#pragma once

#include "collectors/perf/source.h"

struct generic_event {
    const char *name; /* as in perf */
    uint32_t type;
    uint64_t config;
    uint64_t period;
    uint64_t slowest_rate; /* as in struct source */
};

extern const struct generic_event generic_events[];
extern const size_t generic_event_count;

/* NULL if there is no such event. */
const struct generic_event *generic_event_find(const char *name);

void generic_event_source(struct perf_source *source, const struct generic_event *event,
                          const struct platform *platform);
