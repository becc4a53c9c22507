/*
 * The latest windows, as encoded frames, within a limit of time and one of size. Not thread-safe.
 */
#pragma once

#include <stdbool.h>

#include "agent/base/frame.h"

struct window_ring_entry;

struct window_ring {
    int64_t max_ns;
    size_t max_bytes;
    struct window_ring_entry *entries; /* a ring, indexed by sequence */
    size_t capacity;
    uint64_t newest; /* 0 before the first window */
    size_t count;
    size_t bytes;
    int64_t held_ns;
};

/* Makes room for one more, so that the next append cannot fail. Returns 0 or -ENOMEM. */
int window_ring_reserve(struct window_ring *ring);
/* Takes over the caller's reference. The frame's sequence is `newest` + 1. */
void window_ring_append(struct window_ring *ring, struct frame *frame, int64_t duration_ns);
/* A new reference to that window, or NULL if it is not held. */
struct frame *window_ring_get(const struct window_ring *ring, uint64_t sequence);
/* 0 before the first window. */
uint64_t window_ring_oldest(const struct window_ring *ring);
void window_ring_free(struct window_ring *ring);
