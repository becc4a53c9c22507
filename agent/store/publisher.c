#include "agent/store/publisher.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/store/window_ring.h"

/* One for each server and each push, and one for attribution. */
#define PUBLISHER_MAX_LISTENERS 16

struct publisher {
    pthread_mutex_t lock;
    struct snapshot *snapshot;
    struct window_ring window_ring;
    bool ended;
    int listeners[PUBLISHER_MAX_LISTENERS];
    size_t listener_count;
};

struct publisher *publisher_new(int64_t history_ns, size_t history_bytes)
{
    struct publisher *publisher = malloc(sizeof(*publisher));

    if (publisher)
        *publisher =
            (struct publisher){.lock = PTHREAD_MUTEX_INITIALIZER,
                               .window_ring = {.max_ns = history_ns, .max_bytes = history_bytes}};
    return publisher;
}

void publisher_free(struct publisher *publisher)
{
    if (!publisher)
        return;
    for (size_t i = 0; i < publisher->listener_count; i++)
        close(publisher->listeners[i]);
    snapshot_unref(publisher->snapshot);
    window_ring_free(&publisher->window_ring);
    pthread_mutex_destroy(&publisher->lock);
    free(publisher);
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

void publisher_post_snapshot(struct publisher *publisher, struct snapshot *snapshot)
{
    pthread_mutex_lock(&publisher->lock);
    struct snapshot *old = publisher->snapshot;

    publisher->snapshot = snapshot;
    pthread_mutex_unlock(&publisher->lock);
    snapshot_unref(old);
}

int publisher_reserve_window(struct publisher *publisher)
{
    pthread_mutex_lock(&publisher->lock);
    int err = window_ring_reserve(&publisher->window_ring);

    pthread_mutex_unlock(&publisher->lock);
    return err;
}

void publisher_post_window(struct publisher *publisher, struct frame *frame, int64_t duration_ns)
{
    pthread_mutex_lock(&publisher->lock);
    window_ring_append(&publisher->window_ring, frame, duration_ns);
    unlock_and_wake(publisher);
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
