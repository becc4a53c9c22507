/* Holds each text once, so that rows can share it and compare it by its address. */
#pragma once

#include <stddef.h>

#define POOL_BUCKETS 4096

struct pool {
    struct pooled *buckets[POOL_BUCKETS];
    size_t bytes;
};

/* "" if there is no memory. */
const char *pool_add(struct pool *pool, const char *text);
/* `text` is from a pool, or NULL. */
void pool_mark(const char *text);
/* Frees each text that has not been marked since the last sweep. */
void pool_sweep(struct pool *pool);
