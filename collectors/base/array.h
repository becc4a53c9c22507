/* The one growing array: a pointer and a count. Its capacity follows from the count. */
#pragma once

#include <stddef.h>
#include <stdint.h>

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

/* In any array that is sorted by this uint64_t member: how many items have at most the key. */
#define ARRAY_COUNT_UP_TO(items, count, member, key)                                               \
    ((count) ? array_count_up_to(&(items)->member, count, sizeof(*(items)), key) : 0)

static inline size_t array_count_up_to(const uint64_t *first, size_t count, size_t item_size,
                                       uint64_t key)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = (low + count) / 2;

        if (first[middle * (item_size / sizeof(*first))] <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
