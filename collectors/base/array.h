/* The one growing array: a pointer and a count. Its capacity follows from the count. */
#pragma once

#include <stddef.h>

/*
 * Appends a zeroed item and gives its address, or NULL if there is no memory. Start with NULL and
 * 0, let nothing else allocate the array, and release it with free(). The count may be lowered.
 */
#define ARRAY_APPEND(items, count)                                                                 \
    ((__typeof__(items))array_append(&(items), &(count), sizeof(__typeof__(*(items))), 1))

/* The same for several items at once. It gives the first. */
#define ARRAY_EXTEND(items, count, extra)                                                          \
    ((__typeof__(items))array_append(&(items), &(count), sizeof(__typeof__(*(items))), extra))

void *array_append(void *items_address, size_t *count, size_t item_size, size_t extra);
