/* The runs that a receiver knows, with how far each has come. Each start of an agent is a run. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#include "collectors/base/map.h"

/* About 30 MB. Past it, the run that has been without a connection for longest is forgotten. */
#define MAX_RUNS 100000

struct run {
    char id[65];
    char host_name[128];
    atomic_uint_fast64_t last_sequence;
    unsigned holders;
    TAILQ_ENTRY(run) link; /* while it has no holder */
};

/* Starts zeroed. */
struct runs {
    struct map by_id;
    TAILQ_HEAD(, run) finished; /* oldest first */
};

/* Finds or adds a run, which lasts until it is released. NULL for a bad id, or without memory. */
struct run *runs_hold(struct runs *runs, const char *id, bool *is_new);
/* Takes NULL. */
void runs_release(struct runs *runs, struct run *run);
void runs_free(struct runs *runs);
