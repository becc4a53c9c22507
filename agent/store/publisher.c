#include "agent/store/publisher.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/wire/window_encode.h"

void publisher_init(struct publisher *publisher, int64_t history_ns, size_t history_bytes)
{
    *publisher =
        (struct publisher){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .window_ring = {.max_ns = history_ns, .max_bytes = history_bytes}};
}

void publisher_free(struct publisher *publisher)
{
    for (size_t i = 0; i < publisher->listener_count; i++)
        close(publisher->listeners[i]);
    snapshot_unref(publisher->snapshot);
    window_ring_free(&publisher->window_ring);
    pthread_mutex_destroy(&publisher->lock);
}

void publisher_set_history(struct publisher *publisher, int64_t history_ns, size_t history_bytes)
{
    pthread_mutex_lock(&publisher->lock);
    publisher->window_ring.max_ns = history_ns;
    publisher->window_ring.max_bytes = history_bytes;
    pthread_mutex_unlock(&publisher->lock);
}

int publisher_listen(struct publisher *publisher)
{
    int fd = -EMFILE;

    pthread_mutex_lock(&publisher->lock);
    if (publisher->listener_count < PUBLISHER_MAX_LISTENERS) {
        fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (fd < 0)
            fd = -errno;
        else
            publisher->listeners[publisher->listener_count++] = fd;
    }
    pthread_mutex_unlock(&publisher->lock);
    return fd;
}

/* Releases the lock first, or those that it wakes would find it taken. */
static void unlock_and_wake(struct publisher *publisher)
{
    size_t count = publisher->listener_count;

    pthread_mutex_unlock(&publisher->lock);
    for (size_t i = 0; i < count; i++)
        eventfd_write(publisher->listeners[i], 1);
}

int publisher_post_totals(struct publisher *publisher, const struct aggregator *aggregator)
{
    struct snapshot *snapshot = snapshot_take(aggregator);

    if (!snapshot)
        return -ENOMEM;
    pthread_mutex_lock(&publisher->lock);

    struct snapshot *old = publisher->snapshot;

    publisher->snapshot = snapshot;
    pthread_mutex_unlock(&publisher->lock);
    snapshot_unref(old);
    return 0;
}

int publisher_post_window(struct publisher *publisher, struct aggregator *aggregator,
                          const struct window_time *time)
{
    aggregator_gather(aggregator, time);

    struct frame *frame = window_frame(aggregator, time, publisher->run_id);

    pthread_mutex_lock(&publisher->lock);

    int err = frame ? window_ring_reserve(&publisher->window_ring) : -ENOMEM;

    pthread_mutex_unlock(&publisher->lock);
    if (err) {
        frame_unref(frame);
        return err;
    }
    /* Totals first: whoever has seen a window finds it in them. If they fail, the next catch up. */
    aggregator_close_window(aggregator, time);
    publisher_post_totals(publisher, aggregator);

    pthread_mutex_lock(&publisher->lock);
    window_ring_append(&publisher->window_ring, frame, time->duration_ns);
    unlock_and_wake(publisher);
    return 0;
}

void publisher_end(struct publisher *publisher)
{
    pthread_mutex_lock(&publisher->lock);
    publisher->ended = true;
    unlock_and_wake(publisher);
}

struct snapshot *publisher_snapshot(struct publisher *publisher)
{
    pthread_mutex_lock(&publisher->lock);

    struct snapshot *snapshot = publisher->snapshot ? snapshot_ref(publisher->snapshot) : NULL;

    pthread_mutex_unlock(&publisher->lock);
    return snapshot;
}

struct frame *publisher_window(struct publisher *publisher, uint64_t sequence,
                               struct publisher_range *range)
{
    const struct window_ring *window_ring = &publisher->window_ring;

    pthread_mutex_lock(&publisher->lock);

    struct frame *frame = window_ring_get(window_ring, sequence);

    *range = (struct publisher_range){window_ring_oldest(window_ring), window_ring->newest,
                                      window_ring->held_ns, window_ring->bytes, publisher->ended};
    pthread_mutex_unlock(&publisher->lock);
    return frame;
}

struct publisher_range publisher_range(struct publisher *publisher)
{
    struct publisher_range range;

    publisher_window(publisher, 0, &range);
    return range;
}
