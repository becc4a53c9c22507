#include "agent/base/arena.h"

#include <stdalign.h>
#include <stdlib.h>

#define BLOCK_BYTES 8192

struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

void *arena_take(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = (count * size + alignof(max_align_t) - 1) & -alignof(max_align_t);
    struct arena_block *block = arena->newest;

    if (!block || bytes > block->capacity - block->used) {
        size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;

        block = calloc(1, sizeof(*block) + capacity);
        if (!block) {
            arena->failed = true;
            return NULL;
        }
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
    }
    arena->taken += bytes;
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
