/*
 * Where collection posts its results and outputs read them: the latest snapshot and the history.
 * Safe from any thread. Readers hold its lock only to take references, so none delays a tick.
 */
#pragma once

#include <pthread.h>

#include "agent/model/snapshot.h"
#include "agent/store/window_ring.h"

/* One for each server and each push, and one for attribution. */
#define PUBLISHER_MAX_LISTENERS 16

#define RUN_ID_SIZE 33

struct publisher {
    char run_id[RUN_ID_SIZE]; /* set it before the first post */

    pthread_mutex_t lock;
    struct snapshot *snapshot;
    struct window_ring window_ring;
    bool ended;
    int listeners[PUBLISHER_MAX_LISTENERS];
    size_t listener_count;
};

/* What the history holds. */
struct publisher_range {
    uint64_t oldest; /* both are 0 before the first window */
    uint64_t newest;
    int64_t held_ns;
    size_t bytes;
    bool ended; /* no window will follow */
};

void publisher_init(struct publisher *publisher, int64_t history_ns, size_t history_bytes);
void publisher_free(struct publisher *publisher);

/* It applies from the next window. */
void publisher_set_history(struct publisher *publisher, int64_t history_ns, size_t history_bytes);

/* An eventfd that counts each new window, and the end. The publisher closes it. Or a negative
 * errno. */
int publisher_listen(struct publisher *publisher);

/* Posts the aggregator's totals and health. Returns 0 or -ENOMEM. */
int publisher_post_totals(struct publisher *publisher, const struct aggregator *aggregator);
/* Closes the aggregator's window and posts it. Returns 0, or -ENOMEM and leaves the window open. */
int publisher_post_window(struct publisher *publisher, struct aggregator *aggregator,
                          const struct window_time *time);
void publisher_end(struct publisher *publisher);

/* A new reference, or NULL before the first post. */
struct snapshot *publisher_snapshot(struct publisher *publisher);
struct publisher_range publisher_range(struct publisher *publisher);
/* A new reference to that window, or NULL. `range` is from the same moment. */
struct frame *publisher_window(struct publisher *publisher, uint64_t sequence,
                               struct publisher_range *range);
