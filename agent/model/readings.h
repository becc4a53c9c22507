/* The open window and the totals of everything that is counted and not sampled. */
#pragma once

#include "agent/model/histogram.h"
#include "collectors/api/reading.h"

/* More than 64 events on each of 64 nodes. It bounds what a bad file can cost. */
#define READING_LIMIT 8192

struct reading_total {
    struct reading_key key;
    struct count window;
    count_t events, enabled_ns, running_ns; /* of the closed windows */
    /* The running ratio or the frequency at the latest sweep, or NaN. */
    double level;
};

/* A reading exists from the first time that its event ran, and is never removed. */
struct readings {
    struct reading_total *items;
    size_t count;
    uint64_t counted_ns; /* the time that the open window's readings cover */
    uint64_t dropped;    /* readings that there was no room for */
    size_t next;         /* readings come in the same order each time, so look here first */
};

/* Call it before each sweep's readings. */
void readings_forget_levels(struct readings *readings);
/* Returns 0, -ENOMEM, or -EFBIG past the limit. */
int readings_add(struct readings *readings, const struct reading_key *key,
                 const struct reading_value *reading);
struct reading_sink readings_sink(struct readings *readings);
void readings_close_window(struct readings *readings);

bool readings_copy(struct readings *copy, const struct readings *readings);
void readings_free(struct readings *readings);
