/* The events of a perf.data file, and which id belongs to which. */
#pragma once

#include "collectors/base/map.h"
#include "collectors/ibs/decode.h"
#include "collectors/perf/decode.h"

#define PERF_MAX_EVENTS 4096
#define PERF_MAX_IDS (1024 * 1024)

struct recorded_event {
    struct perf_event_attr attr;
    char name[SAMPLER_NAME_SIZE]; /* "" if the file gives none */

    /* Set at its first sample. */
    bool is_open;
    struct perf_decoder decoder;
    struct ibs_quirks quirks;
    struct sampler_info info;
    struct sample_sink sink;
};

/* One event as it was opened on one CPU or thread. */
struct event_id {
    uint64_t id;
    struct recorded_event *event;
    uint32_t cpu;
    uint64_t held_losses;
    uint64_t throttled_since_ns;
};

#define ID_CACHE_SIZE 1024

struct perf_events {
    struct recorded_event *list[PERF_MAX_EVENTS];
    size_t count;
    struct map ids; /* of struct event_id */
    struct event_id *id_cache[ID_CACHE_SIZE];
};

/* Each returns 0, -ENOMEM, or -E2BIG past the limit. An attribute may be of any size. */
int perf_events_add(struct perf_events *events, const uint8_t *attr, size_t attr_size);
/* An id that is already known stays with its first event. */
int perf_events_add_id(struct perf_events *events, struct recorded_event *event, uint64_t id);

struct event_id *perf_events_search(struct perf_events *events, uint64_t id);

/* NULL if no event has this id. */
static inline struct event_id *perf_events_find(struct perf_events *events, uint64_t id)
{
    struct event_id *cached = events->id_cache[id % ID_CACHE_SIZE];

    return cached && cached->id == id ? cached : perf_events_search(events, id);
}

void perf_events_free(struct perf_events *events);
