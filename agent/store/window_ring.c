#include "agent/store/window_ring.h"

#include <errno.h>
#include <stdlib.h>

struct history_entry {
    struct frame *frame;
    int64_t duration_ns;
};

/* What a frame takes beyond its bytes: its head, malloc's, and up to two entries of the ring. */
#define OVERHEAD_BYTES (sizeof(struct frame) + 16 + 2 * sizeof(struct history_entry))

static struct history_entry *entry_of(const struct history *history, uint64_t sequence)
{
    return &history->entries[sequence % history->capacity];
}

uint64_t history_oldest(const struct history *history)
{
    return history->count ? history->newest - history->count + 1 : 0;
}

int history_reserve(struct history *history)
{
    if (history->count < history->capacity)
        return 0;

    size_t capacity = history->capacity ? 2 * history->capacity : 64;
    struct history_entry *entries = calloc(capacity, sizeof(*entries));

    if (!entries)
        return -ENOMEM;
    for (size_t age = 0; age < history->capacity; age++)
        entries[(history->newest - age) % capacity] = *entry_of(history, history->newest - age);
    free(history->entries);
    history->entries = entries;
    history->capacity = capacity;
    return 0;
}

static void drop_oldest(struct history *history)
{
    struct history_entry *oldest = entry_of(history, history_oldest(history));

    history->bytes -= oldest->frame->size + OVERHEAD_BYTES;
    history->held_ns -= oldest->duration_ns;
    history->count--;
    frame_unref(oldest->frame);
}

/* The oldest window stays for as long as any part of it is within the limit. */
static bool is_over_a_limit(const struct history *history)
{
    return history->bytes > history->max_bytes ||
           history->held_ns - entry_of(history, history_oldest(history))->duration_ns >=
               history->max_ns;
}

void history_append(struct history *history, struct frame *frame, int64_t duration_ns)
{
    *entry_of(history, ++history->newest) = (struct history_entry){frame, duration_ns};
    history->count++;
    history->bytes += frame->size + OVERHEAD_BYTES;
    history->held_ns += duration_ns;
    while (history->count > 1 && is_over_a_limit(history))
        drop_oldest(history);
}

struct frame *history_get(const struct history *history, uint64_t sequence)
{
    if (!history->count || sequence < history_oldest(history) || sequence > history->newest)
        return NULL;
    return frame_ref(entry_of(history, sequence)->frame);
}

void history_free(struct history *history)
{
    while (history->count)
        drop_oldest(history);
    free(history->entries);
    history->entries = NULL;
    history->capacity = 0;
}
