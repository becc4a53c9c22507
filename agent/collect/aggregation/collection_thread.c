#include "agent/collect/aggregation/collection_thread.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "collectors/base/array.h"

#define EVENTS_PER_WAIT 64
#define TIMER_KEY UINT64_MAX
#define MANY_READERS 64
#define DRAIN_AHEAD_NS (20 * NS_PER_MS)
#define DRAIN_FAR_AHEAD_NS (150 * NS_PER_MS)
#define LONGEST_REST_MS 10

struct slot {
    struct cpu_reader *reader; /* NULL if free */
    struct sample_sink sink;
};

struct collection {
    struct aggregator *aggregator;
    struct reader_owner owner;
    int epoll;
    int timer;
    pthread_t thread;

    /* Guards the rest. Taken once for each wake-up, and briefly by other threads. */
    pthread_mutex_t lock;
    struct schedule schedule;
    struct slot *slots;
    size_t slot_count;
    size_t first_free; /* no slot below it is free */
    bool stopping;
};

static void arm_timer(const struct collection *collection, int64_t deadline_ns)
{
    struct itimerspec timer = {
        .it_value = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND}};

    timerfd_settime(collection->timer, TFD_TIMER_ABSTIME, &timer, NULL);
}

/* Hundreds of rings that are nearly half full would hold a tick up, so they are drained ahead. */
static void arm_for_next_drain(const struct collection *collection, struct instant now)
{
    int64_t left_ns = collection->schedule.deadline_ns - now.monotonic_ns, ahead_ns = 0;

    if (collection->slot_count >= MANY_READERS && left_ns > DRAIN_AHEAD_NS)
        ahead_ns = left_ns > DRAIN_FAR_AHEAD_NS ? DRAIN_FAR_AHEAD_NS : DRAIN_AHEAD_NS;
    arm_timer(collection, collection->schedule.deadline_ns - ahead_ns);
}

static void drain(const struct slot *slot)
{
    if (slot->reader)
        slot->reader->ops->drain(slot->reader, &slot->sink);
}

static void drain_all(const struct collection *collection)
{
    for (size_t i = 0; i < collection->slot_count; i++)
        drain(&collection->slots[i]);
}

static void tick(struct collection *collection, struct instant now)
{
    struct window_time time = schedule_window(&collection->schedule, now);

    drain_all(collection);
    /* A window that cannot be posted yet stays open, and nothing is lost. */
    if (aggregator_close_window(collection->aggregator, &time))
        schedule_advance(&collection->schedule, now);
    else
        schedule_extend(&collection->schedule, now);
    arm_for_next_drain(collection, now);
}

/*
 * Many rings would wake us a thousand times a second, so they are left to gather. No CPU counts
 * fifty events in a nanosecond, so a rest of one period in nanoseconds adds fewer samples than
 * that.
 */
static int rest_ms(const struct collection *collection)
{
    uint64_t period_ms = collection->slot_count >= MANY_READERS
                             ? aggregator_shortest_period(collection->aggregator) / NS_PER_MS
                             : 0;

    return period_ms < LONGEST_REST_MS ? (int)period_ms : LONGEST_REST_MS;
}

static void *collect(void *context)
{
    struct collection *collection = context;

    pthread_setname_np(pthread_self(), "collect");
    for (bool stopping = false; !stopping;) {
        struct epoll_event events[EVENTS_PER_WAIT];
        int count = epoll_wait(collection->epoll, events, EVENTS_PER_WAIT, -1);
        bool has_rung = false;

        pthread_mutex_lock(&collection->lock);
        stopping = collection->stopping;
        /* A key may be stale. Draining the slot's new reader early does no harm. */
        for (int i = 0; i < count; i++)
            if (events[i].data.u64 == TIMER_KEY)
                has_rung = true;
            else
                drain(&collection->slots[events[i].data.u64]);

        struct instant now = clock_now();

        if (stopping || now.monotonic_ns >= collection->schedule.deadline_ns) {
            tick(collection, now);
        } else if (has_rung) {
            drain_all(collection);
            arm_for_next_drain(collection, now);
        }

        int rest = stopping || count == EVENTS_PER_WAIT ? 0 : rest_ms(collection);

        pthread_mutex_unlock(&collection->lock);
        if (rest)
            poll(&(struct pollfd){.fd = collection->timer, .events = POLLIN}, 1, rest);
    }
    return NULL;
}

/* Edge-triggered, so that a dead descriptor that reports a hang-up for ever cannot make us spin. */
static int watch(const struct collection *collection, int fd, uint64_t key)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u64 = key};

    return epoll_ctl(collection->epoll, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static int take_slot(struct collection *collection, struct cpu_reader *reader)
{
    struct sampler_counts *counts = aggregator_open_sampler(collection->aggregator, reader->info);

    if (!counts)
        return -ENOMEM;
    while (collection->first_free < collection->slot_count &&
           collection->slots[collection->first_free].reader)
        collection->first_free++;
    if (collection->first_free == collection->slot_count &&
        !ARRAY_APPEND(collection->slots, collection->slot_count))
        return -ENOMEM;
    reader->owner_slot = collection->first_free;
    collection->slots[reader->owner_slot] = (struct slot){reader, sampler_counts_sink(counts)};
    sampler_counts_add_cpu(counts, reader->cpu);
    return 0;
}

static void release(void *context, struct cpu_reader *reader)
{
    struct collection *collection = context;

    epoll_ctl(collection->epoll, EPOLL_CTL_DEL, reader->fd, NULL);
    pthread_mutex_lock(&collection->lock);
    drain(&collection->slots[reader->owner_slot]);
    collection->slots[reader->owner_slot].reader = NULL;
    if (reader->owner_slot < collection->first_free)
        collection->first_free = reader->owner_slot;
    pthread_mutex_unlock(&collection->lock);
}

static int adopt(void *context, struct cpu_reader *reader)
{
    struct collection *collection = context;

    pthread_mutex_lock(&collection->lock);

    int err = take_slot(collection, reader);

    pthread_mutex_unlock(&collection->lock);
    if (err)
        return err;
    err = watch(collection, reader->fd, reader->owner_slot);
    if (err)
        release(collection, reader);
    return err;
}

static void cover(void *context, struct cpu_reader *reader, const struct coverage *coverage)
{
    struct collection *collection = context;

    pthread_mutex_lock(&collection->lock);

    const struct slot *slot = &collection->slots[reader->owner_slot];

    slot->sink.coverage(slot->sink.context, reader->cpu, coverage);
    /* A quiet ring wakes nobody, and in a long window it would pass for a silent one. */
    if (!atomic_load(&reader->delivered))
        drain(slot);
    pthread_mutex_unlock(&collection->lock);
}

static void collection_free(struct collection *collection)
{
    if (collection->epoll >= 0)
        close(collection->epoll);
    if (collection->timer >= 0)
        close(collection->timer);
    aggregator_free(collection->aggregator);
    pthread_mutex_destroy(&collection->lock);
    free(collection->slots);
    free(collection);
}

int collection_start(struct collection **out, const struct run_info *run,
                     struct publisher *publisher, int64_t window_ns, struct topology *topology)
{
    struct collection *collection = malloc(sizeof(*collection));

    if (!collection)
        return -ENOMEM;
    *collection = (struct collection){
        .aggregator = aggregator_new(run, topology, publisher),
        .owner = {adopt, cover, release, collection},
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    int err = collection->epoll < 0 || collection->timer < 0
                  ? -errno
                  : watch(collection, collection->timer, TIMER_KEY);

    if (!err && !collection->aggregator)
        err = -ENOMEM;
    schedule_init(&collection->schedule, window_ns, clock_now());
    if (!err) {
        arm_timer(collection, collection->schedule.deadline_ns);
        err = -pthread_create(&collection->thread, NULL, collect, collection);
    }
    if (err) {
        collection_free(collection);
        return err;
    }
    *out = collection;
    return 0;
}

void collection_halt(struct collection *collection)
{
    pthread_mutex_lock(&collection->lock);

    bool was_running = !collection->stopping;

    collection->stopping = true;
    arm_timer(collection, 1);
    pthread_mutex_unlock(&collection->lock);
    if (was_running)
        pthread_join(collection->thread, NULL);
}

void collection_stop(struct collection *collection)
{
    if (!collection)
        return;
    collection_halt(collection);
    collection_free(collection);
}

void collection_set_window(struct collection *collection, int64_t window_ns)
{
    pthread_mutex_lock(&collection->lock);
    if (collection->schedule.length_ns != window_ns) {
        struct instant now = clock_now();

        /* A long window must not pass for a stalled short one. */
        if (now.monotonic_ns - collection->schedule.start_ns > window_ns)
            tick(collection, now);
        collection->schedule.length_ns = window_ns;
        schedule_extend(&collection->schedule, now);
        arm_timer(collection, collection->schedule.deadline_ns);
    }
    pthread_mutex_unlock(&collection->lock);
}

const struct reader_owner *collection_reader_owner(struct collection *collection)
{
    return &collection->owner;
}

struct aggregator *collection_aggregator(struct collection *collection)
{
    return collection->aggregator;
}

void collection_drain(struct collection *collection)
{
    pthread_mutex_lock(&collection->lock);
    drain_all(collection);
    pthread_mutex_unlock(&collection->lock);
}
