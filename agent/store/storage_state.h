/* What the outputs may know of the history folder. The storage thread changes it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A disk that has not answered for this long is taken to hang. */
#define STORAGE_STALLED_NS (INT64_C(20) * 1000000000)

struct storage_state {
    const char *path;             /* NULL without storage */
    atomic_bool has_lock;         /* otherwise its files are not this agent's */
    atomic_int_fast64_t asked_ns; /* monotonic; 0 unless the helper is at work */
    atomic_uint_fast64_t bytes;
    atomic_int_fast64_t oldest_wall_ns; /* 0 if it holds nothing */
};

static inline bool storage_is_stalled(const struct storage_state *state, int64_t now_ns)
{
    int64_t asked_ns = state->asked_ns;

    return asked_ns && now_ns - asked_ns > STORAGE_STALLED_NS;
}
