#include "agent/store/window_ring.h"

#include <errno.h>
#include <stdlib.h>

struct window_ring_entry {
    struct frame *frame;
    int64_t duration_ns;
};

/* What a frame takes beyond its bytes: its head, malloc's, and up to two entries of the ring. */
#define OVERHEAD_BYTES (sizeof(struct frame) + 16 + 2 * sizeof(struct window_ring_entry))

static struct window_ring_entry *entry_of(const struct window_ring *ring, uint64_t sequence)
{
    return &ring->entries[sequence % ring->capacity];
}

uint64_t window_ring_oldest(const struct window_ring *ring)
{
    return ring->count ? ring->newest - ring->count + 1 : 0;
}

int window_ring_reserve(struct window_ring *ring)
{
    if (ring->count < ring->capacity)
        return 0;

    size_t capacity = ring->capacity ? 2 * ring->capacity : 64;
    struct window_ring_entry *entries = calloc(capacity, sizeof(*entries));

    if (!entries)
        return -ENOMEM;
    for (size_t age = 0; age < ring->capacity; age++)
        entries[(ring->newest - age) % capacity] = *entry_of(ring, ring->newest - age);
    free(ring->entries);
    ring->entries = entries;
    ring->capacity = capacity;
    return 0;
}

static void drop_oldest(struct window_ring *ring)
{
    struct window_ring_entry *oldest = entry_of(ring, window_ring_oldest(ring));

    ring->bytes -= oldest->frame->size + OVERHEAD_BYTES;
    ring->held_ns -= oldest->duration_ns;
    ring->count--;
    frame_unref(oldest->frame);
}

/* The oldest window stays for as long as any part of it is within the limit. */
static bool is_over_a_limit(const struct window_ring *ring)
{
    return ring->bytes > ring->max_bytes ||
           ring->held_ns - entry_of(ring, window_ring_oldest(ring))->duration_ns >= ring->max_ns;
}

void window_ring_append(struct window_ring *ring, struct frame *frame, int64_t duration_ns)
{
    *entry_of(ring, ++ring->newest) = (struct window_ring_entry){frame, duration_ns};
    ring->count++;
    ring->bytes += frame->size + OVERHEAD_BYTES;
    ring->held_ns += duration_ns;
    while (ring->count > 1 && is_over_a_limit(ring))
        drop_oldest(ring);
}

struct frame *window_ring_get(const struct window_ring *ring, uint64_t sequence)
{
    if (!ring->count || sequence < window_ring_oldest(ring) || sequence > ring->newest)
        return NULL;
    return frame_ref(entry_of(ring, sequence)->frame);
}

void window_ring_free(struct window_ring *ring)
{
    while (ring->count)
        drop_oldest(ring);
    free(ring->entries);
    ring->entries = NULL;
    ring->capacity = 0;
}
