#include "agent/collect/collection_thread.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define EVENTS_PER_WAIT 64
#define TIMER_KEY UINT64_MAX
#define MANY_TAPS 64
#define DRAIN_AHEAD_NS (20 * NS_PER_MS)
#define DRAIN_FAR_AHEAD_NS (150 * NS_PER_MS)
#define LONGEST_REST_MS 10

struct slot {
    struct tap *tap; /* NULL if free */
    struct sample_sink sink;
};

struct loop {
    struct board *board;
    struct tap_host host;
    int epoll;
    int timer;
    pthread_t thread;

    /* Guards the rest. Taken once for each wake-up, and briefly by other threads. */
    pthread_mutex_t lock;
    struct ledger ledger;
    struct schedule schedule;
    struct slot *slots;
    size_t slot_count;
    size_t first_free; /* no slot below it is free */
    bool has_status;
    bool stopping;
};

static void arm_timer(const struct loop *loop, int64_t deadline_ns)
{
    struct itimerspec timer = {
        .it_value = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND}};

    timerfd_settime(loop->timer, TFD_TIMER_ABSTIME, &timer, NULL);
}

/* Hundreds of rings that are nearly half full would hold a tick up, so they are drained ahead. */
static void arm_for_next_drain(const struct loop *loop, struct instant now)
{
    int64_t left_ns = loop->schedule.deadline_ns - now.monotonic_ns, ahead_ns = 0;

    if (loop->slot_count >= MANY_TAPS && left_ns > DRAIN_AHEAD_NS)
        ahead_ns = left_ns > DRAIN_FAR_AHEAD_NS ? DRAIN_FAR_AHEAD_NS : DRAIN_AHEAD_NS;
    arm_timer(loop, loop->schedule.deadline_ns - ahead_ns);
}

static void drain(const struct slot *slot)
{
    if (slot->tap)
        slot->tap->ops->drain(slot->tap, &slot->sink);
}

static void drain_all(const struct loop *loop)
{
    for (size_t i = 0; i < loop->slot_count; i++)
        drain(&loop->slots[i]);
}

static void tick(struct loop *loop, struct instant now)
{
    struct window_time time = schedule_window(&loop->schedule, now);

    drain_all(loop);
    /* A window that cannot be posted yet stays open, and nothing is lost. */
    if (loop->has_status && board_post_window(loop->board, &loop->ledger, &time) == 0)
        schedule_advance(&loop->schedule, now);
    else
        schedule_extend(&loop->schedule, now);
    arm_for_next_drain(loop, now);
}

/*
 * Many rings would wake us a thousand times a second, so they are left to gather. No CPU counts
 * fifty events in a nanosecond, so a rest of one period in nanoseconds adds fewer samples than
 * that.
 */
static int rest_ms(const struct loop *loop)
{
    uint64_t shortest_ns = loop->slot_count >= MANY_TAPS ? LONGEST_REST_MS * NS_PER_MS : 0;

    for (size_t i = 0; i < loop->ledger.account_count; i++)
        if (loop->ledger.accounts[i]->info.period < shortest_ns)
            shortest_ns = loop->ledger.accounts[i]->info.period;
    return (int)(shortest_ns / NS_PER_MS);
}

static void *collect(void *context)
{
    struct loop *loop = context;

    pthread_setname_np(pthread_self(), "collect");
    for (bool stopping = false; !stopping;) {
        struct epoll_event events[EVENTS_PER_WAIT];
        int count = epoll_wait(loop->epoll, events, EVENTS_PER_WAIT, -1);
        bool has_rung = false;

        pthread_mutex_lock(&loop->lock);
        stopping = loop->stopping;
        /* A key may be stale. Draining the slot's new tap early does no harm. */
        for (int i = 0; i < count; i++)
            if (events[i].data.u64 == TIMER_KEY)
                has_rung = true;
            else
                drain(&loop->slots[events[i].data.u64]);

        struct instant now = clock_now();

        if (stopping || now.monotonic_ns >= loop->schedule.deadline_ns) {
            tick(loop, now);
        } else if (has_rung) {
            drain_all(loop);
            arm_for_next_drain(loop, now);
        }

        int rest = stopping || count == EVENTS_PER_WAIT ? 0 : rest_ms(loop);

        pthread_mutex_unlock(&loop->lock);
        if (rest)
            poll(&(struct pollfd){.fd = loop->timer, .events = POLLIN}, 1, rest);
    }
    return NULL;
}

/* Edge-triggered, so that a dead descriptor that reports a hang-up for ever cannot make us spin. */
static int watch(const struct loop *loop, int fd, uint64_t key)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u64 = key};

    return epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static int take_slot(struct loop *loop, struct tap *tap)
{
    struct account *account = ledger_account(&loop->ledger, tap->info);

    if (!account)
        return -ENOMEM;
    while (loop->first_free < loop->slot_count && loop->slots[loop->first_free].tap)
        loop->first_free++;
    if (loop->first_free == loop->slot_count) {
        struct slot *slots = reallocarray(loop->slots, loop->slot_count + 1, sizeof(*slots));

        if (!slots)
            return -ENOMEM;
        loop->slots = slots;
        loop->slot_count++;
    }
    tap->host_slot = loop->first_free;
    loop->slots[tap->host_slot] = (struct slot){tap, account_sink(account)};
    account_note_tap(account, tap->cpu);
    return 0;
}

static void release(void *context, struct tap *tap)
{
    struct loop *loop = context;

    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, tap->fd, NULL);
    pthread_mutex_lock(&loop->lock);
    drain(&loop->slots[tap->host_slot]);
    loop->slots[tap->host_slot].tap = NULL;
    if (tap->host_slot < loop->first_free)
        loop->first_free = tap->host_slot;
    pthread_mutex_unlock(&loop->lock);
}

static int adopt(void *context, struct tap *tap)
{
    struct loop *loop = context;

    pthread_mutex_lock(&loop->lock);

    int err = take_slot(loop, tap);

    pthread_mutex_unlock(&loop->lock);
    if (err)
        return err;
    err = watch(loop, tap->fd, tap->host_slot);
    if (err)
        release(loop, tap);
    return err;
}

static void cover(void *context, struct tap *tap, const struct coverage *coverage)
{
    struct loop *loop = context;

    pthread_mutex_lock(&loop->lock);

    const struct slot *slot = &loop->slots[tap->host_slot];

    slot->sink.coverage(slot->sink.context, tap->cpu, coverage);
    /* A quiet ring wakes nobody, and in a long window it would pass for a silent one. */
    if (!atomic_load(&tap->delivered))
        drain(slot);
    pthread_mutex_unlock(&loop->lock);
}

static void loop_free(struct loop *loop)
{
    if (loop->epoll >= 0)
        close(loop->epoll);
    if (loop->timer >= 0)
        close(loop->timer);
    ledger_free(&loop->ledger);
    pthread_mutex_destroy(&loop->lock);
    free(loop->slots);
    free(loop);
}

int loop_start(struct loop **out, struct board *board, int64_t window_ns, struct topology *topology)
{
    struct loop *loop = malloc(sizeof(*loop));

    if (!loop)
        return -ENOMEM;
    *loop = (struct loop){
        .board = board,
        .host = {adopt, cover, release, loop},
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };

    int err = loop->epoll < 0 || loop->timer < 0 ? -errno : watch(loop, loop->timer, TIMER_KEY);

    ledger_init(&loop->ledger, topology);
    schedule_init(&loop->schedule, window_ns, clock_now());
    if (!err) {
        arm_timer(loop, loop->schedule.deadline_ns);
        err = -pthread_create(&loop->thread, NULL, collect, loop);
    }
    if (err) {
        loop_free(loop);
        return err;
    }
    *out = loop;
    return 0;
}

void loop_stop(struct loop *loop)
{
    if (!loop)
        return;
    pthread_mutex_lock(&loop->lock);
    loop->stopping = true;
    arm_timer(loop, 1);
    pthread_mutex_unlock(&loop->lock);
    pthread_join(loop->thread, NULL);
    loop_free(loop);
}

void loop_set_window(struct loop *loop, int64_t window_ns)
{
    pthread_mutex_lock(&loop->lock);
    if (loop->schedule.length_ns != window_ns) {
        struct instant now = clock_now();

        /* A long window must not pass for a stalled short one. */
        if (now.monotonic_ns - loop->schedule.start_ns > window_ns)
            tick(loop, now);
        loop->schedule.length_ns = window_ns;
        schedule_extend(&loop->schedule, now);
        arm_timer(loop, loop->schedule.deadline_ns);
    }
    pthread_mutex_unlock(&loop->lock);
}

const struct tap_host *loop_tap_host(struct loop *loop)
{
    return &loop->host;
}

struct ledger *loop_lock(struct loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    return &loop->ledger;
}

void loop_unlock(struct loop *loop)
{
    pthread_mutex_unlock(&loop->lock);
}

void loop_drain(struct loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    drain_all(loop);
    pthread_mutex_unlock(&loop->lock);
}

void loop_post_totals(struct loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    if (loop->has_status)
        board_post_totals(loop->board, &loop->ledger);
    pthread_mutex_unlock(&loop->lock);
}

void loop_set_status(struct loop *loop, const struct status *status)
{
    bool changed = false;

    pthread_mutex_lock(&loop->lock);
    for (unsigned i = 0; i < COLLECTOR_COUNT; i++)
        changed |=
            collector_status_differs(&loop->ledger.status.collectors[i], &status->collectors[i]);
    loop->ledger.status = *status;
    loop->has_status = true;
    if (changed)
        board_post_totals(loop->board, &loop->ledger);
    pthread_mutex_unlock(&loop->lock);
}
