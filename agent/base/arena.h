/* Many small allocations that are freed together, as a protobuf message needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arena_block;

struct arena {
    struct arena_block *newest;
    size_t taken; /* in bytes */
    bool failed;
};

/* Zeroed room for `count` items, or NULL. A failure sticks in `failed`. */
void *arena_take(struct arena *arena, size_t count, size_t size);
void arena_free(struct arena *arena);
