/* The open window and the totals of everything that is counted and not sampled. */
#pragma once

#include "agent/model/histogram.h"
#include "collectors/api/reading.h"

/* More than 64 events on each of 64 nodes. It bounds what a bad file can cost. */
#define METER_LIMIT 8192

struct meter {
    struct meter_key key;
    struct count window;
    count_t events, enabled_ns, running_ns; /* of the closed windows */
    /* The running ratio or the frequency at the latest sweep, or NaN. */
    double level;
};

/* A meter exists from the first time that its event ran, and is never removed. */
struct meters {
    struct meter *items;
    size_t count;
    uint64_t counted_ns; /* the time that the open window's readings cover */
    uint64_t dropped;    /* readings that there was no room for */
    size_t next;         /* readings come in the same order each time, so look here first */
};

/* Call it before each sweep's readings. */
void meters_forget_levels(struct meters *meters);
/* Returns 0, -ENOMEM, or -EFBIG past the limit. */
int meters_add(struct meters *meters, const struct meter_key *key,
               const struct meter_reading *reading);
struct meter_sink meters_sink(struct meters *meters);
void meters_close_window(struct meters *meters);

bool meters_copy(struct meters *copy, const struct meters *meters);
void meters_free(struct meters *meters);
