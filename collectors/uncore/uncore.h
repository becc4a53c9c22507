/* Which uncore events add up to the bytes that a socket moves to DRAM and over its links. */
#pragma once

#include "collectors/perf/counters.h"

struct uncore_event {
    const struct reading_type *type;
    const char *direction;
    uint32_t bytes, counts; /* so many bytes for so many counts */
    const struct event *event;
};

/* Visits the events of this machine. Returns HEALTH_OK, or why there are none. */
struct health uncore_visit(const struct platform *platform,
                           void (*visit)(void *context, const struct uncore_event *event),
                           void *context);

/* Has `counters` count them. */
void uncore_choose(struct counters *counters);
