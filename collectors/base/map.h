/*
 * The one hash map, for all but the tables that each sample passes through. A key is any bytes, and
 * is copied. A value lives in the map, and keeps its address until it is removed.
 */
#pragma once

#include <stddef.h>

struct map_entry;

/* A zeroed one is empty. */
struct map {
    struct map_entry **buckets;
    size_t bucket_count, count;
    struct map_entry *oldest, *newest;
};

/* The key's value, or NULL. */
void *map_find(const struct map *map, const void *key, size_t key_size);
/* The key's value, which starts zeroed if the key is new. NULL if there is no memory. */
void *map_insert(struct map *map, const void *key, size_t key_size, size_t value_size);
void map_remove(struct map *map, void *value);
void map_free(struct map *map);

/* The key of a value, with a NUL after it. */
const char *map_key(const void *value);

/* The values in the order of their insertion, and then NULL. */
void *map_first(const struct map *map);
void *map_next(const void *value);

/* The body may remove `value`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `value`. */
#define map_foreach(type, value, map)                                                              \
    for (type *value = map_first(map), *value##_next = map_next(value); (value);                   \
         (value) = value##_next, value##_next = map_next(value))
/* NOLINTEND(bugprone-macro-parentheses) */
