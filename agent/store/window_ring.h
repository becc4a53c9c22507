/*
 * The latest windows, as encoded frames, within a limit of time and one of size. Not thread-safe.
 */
#pragma once

#include <stdbool.h>

#include "agent/base/frame.h"

struct history_entry;

struct history {
    int64_t max_ns;
    size_t max_bytes;
    struct history_entry *entries; /* a ring, indexed by sequence */
    size_t capacity;
    uint64_t newest; /* 0 before the first window */
    size_t count;
    size_t bytes;
    int64_t held_ns;
};

/* Makes room for one more, so that the next append cannot fail. Returns 0 or -ENOMEM. */
int history_reserve(struct history *history);
/* Takes over the caller's reference. The frame's sequence is `newest` + 1. */
void history_append(struct history *history, struct frame *frame, int64_t duration_ns);
/* A new reference to that window, or NULL if it is not held. */
struct frame *history_get(const struct history *history, uint64_t sequence);
/* 0 before the first window. */
uint64_t history_oldest(const struct history *history);
void history_free(struct history *history);
