/*
 * Where collection posts its results and outputs read them: the latest snapshot, and the latest
 * windows. Safe from any thread. Readers hold its lock only to take references, so none delays a
 * tick.
 */
#pragma once

#include "agent/base/frame.h"
#include "agent/model/snapshot.h"

struct publisher;

/* The windows that it holds. */
struct publisher_range {
    uint64_t oldest; /* both are 0 before the first window */
    uint64_t newest;
    int64_t held_ns;
    size_t bytes;
    bool ended; /* no window will follow */
};

/* NULL if there is no memory. */
struct publisher *publisher_new(int64_t history_ns, size_t history_bytes);
/* Takes NULL. */
void publisher_free(struct publisher *publisher);
/* It applies from the next window. */
void publisher_set_history(struct publisher *publisher, int64_t history_ns, size_t history_bytes);

/* An eventfd that counts each new window, and the end. The publisher closes it. Or a negative
 * errno. */
int publisher_listen(struct publisher *publisher);

/* These two take over the caller's reference. */
void publisher_post_snapshot(struct publisher *publisher, struct snapshot *snapshot);
/* First reserve its room, which returns 0 or -ENOMEM. */
int publisher_reserve_window(struct publisher *publisher);
void publisher_post_window(struct publisher *publisher, struct frame *frame, int64_t duration_ns);
void publisher_end(struct publisher *publisher);

/* A new reference, or NULL before the first post. */
struct snapshot *publisher_snapshot(struct publisher *publisher);
struct publisher_range publisher_range(struct publisher *publisher);
/* A new reference to that window, or NULL. `range` is from the same moment. */
struct frame *publisher_window(struct publisher *publisher, uint64_t sequence,
                               struct publisher_range *range);
