/* The events that the kernel knows by number on every machine, under perf's names. */
#pragma once

#include "collectors/api/perf_request.h"
#include "collectors/base/nearest.h"

struct generic_event {
    const char *name;
    const char *other_name; /* may be NULL */
    uint32_t type;
    uint64_t config;
};

/* Without the cache events, whose names are put together. */
extern const struct generic_event generic_events[];
extern const size_t generic_event_count;

/* Sets the type and the config, or returns false. */
bool generic_event_find(const char *name, struct perf_request *request);
void generic_event_offer_names(struct nearest *nearest);

/* True for cpu-clock and task-clock, which count nanoseconds. */
bool request_is_clock(const struct perf_request *request);
