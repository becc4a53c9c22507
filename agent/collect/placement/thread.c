#include "agent/collect/placement/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/wake.h"
#include "agent/collect/placement/group_choice.h"
#include "collectors/placement/reader.h"

/* The first readings come sooner, so that a new agent soon has rates. */
#define FIRST_REST_NS NS_PER_SECOND
#define LONGEST_REST_NS (10 * NS_PER_SECOND)
/* Where the files are slow, reading them takes at most this part of the time. */
#define REST_PER_READING 100
#define STALE_NS NS_PER_MINUTE

struct placement_thread {
    struct collect_plan plan;
    struct aggregator *aggregator;
    struct placement_reader reader;
    struct group_choice choice;
    atomic_int_fast64_t began_ns; /* of the latest reading */
    int stop_fd;
    pthread_t thread;
};

static struct placement *read_facts(struct placement_thread *thread, const struct summary *totals,
                                    struct instant now)
{
    const struct group_choice *choice = &thread->choice;
    struct placement *placement =
        placement_read_host(&thread->reader, totals->topology, now.monotonic_ns, now.wall_ns);
    bool is_whole = placement && group_choice_update(&thread->choice, totals);

    for (size_t i = 0; is_whole && i < choice->count; i++)
        is_whole = placement_read_group(&thread->reader, placement, totals->topology,
                                        choice->chosen[i]->path, i < choice->costliest_count);
    if (is_whole)
        return placement;
    placement_unref(placement);
    return NULL;
}

static void take_reading(struct placement_thread *thread, struct instant now)
{
    struct config_ref *current = current_config_get(thread->plan.current_config);
    struct snapshot *snapshot = publisher_snapshot(thread->plan.publisher);
    bool is_wanted = snapshot && current->config.collectors.placement == PLACEMENT_AUTO;
    struct placement *placement = is_wanted ? read_facts(thread, &snapshot->totals, now) : NULL;

    aggregator_set_placement(thread->aggregator, placement);
    placement_unref(placement);
    snapshot_unref(snapshot);
    config_ref_unref(current);
}

static void *read_again_and_again(void *context)
{
    struct placement_thread *thread = context;
    int64_t rest_ns = FIRST_REST_NS, due_ns = thread->began_ns + rest_ns;

    pthread_setname_np(pthread_self(), "placement");
    while (!wake_wait(thread->stop_fd, due_ns)) {
        struct instant now = clock_now();

        thread->began_ns = now.monotonic_ns;
        take_reading(thread, now);

        int64_t least_ns = REST_PER_READING * (clock_now().monotonic_ns - now.monotonic_ns);

        rest_ns = 2 * rest_ns < LONGEST_REST_NS ? 2 * rest_ns : LONGEST_REST_NS;
        due_ns = now.monotonic_ns + (least_ns > rest_ns ? least_ns : rest_ns);
    }
    return NULL;
}

int placement_thread_start(struct placement_thread **out, const struct collect_plan *plan,
                           struct aggregator *aggregator)
{
    struct placement_thread *thread = malloc(sizeof(*thread));

    if (!thread)
        return -ENOMEM;
    *thread = (struct placement_thread){*plan,
                                        aggregator,
                                        {.roots = plan->roots},
                                        .began_ns = clock_now().monotonic_ns,
                                        .stop_fd = eventfd(0, EFD_CLOEXEC)};

    int err = thread->stop_fd < 0
                  ? -errno
                  : -pthread_create(&thread->thread, NULL, read_again_and_again, thread);

    if (!err) {
        *out = thread;
        return 0;
    }
    if (thread->stop_fd >= 0)
        close(thread->stop_fd);
    free(thread);
    return err;
}

struct collector_status placement_thread_status(const struct placement_thread *thread,
                                                const struct config *config, int64_t now_ns)
{
    if (config->collectors.placement == PLACEMENT_OFF)
        return COLLECTOR_OFF;
    if (now_ns - thread->began_ns < STALE_NS)
        return (struct collector_status){"cgroupfs", HEALTH_OK};
    return (struct collector_status){
        "cgroupfs",
        health_make(HEALTH_PARTIAL, "slow",
                    "look for leaked cgroups, or set collectors.placement: off",
                    "the cgroups' files are so slow to read that the facts are over a minute old")};
}

void placement_thread_stop(struct placement_thread *thread)
{
    if (!thread)
        return;
    eventfd_write(thread->stop_fd, 1);
    pthread_join(thread->thread, NULL);
    close(thread->stop_fd);
    placement_reader_free(&thread->reader);
    group_choice_free(&thread->choice);
    free(thread);
}
