#include "agent/collect/attribution/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/wake.h"
#include "agent/collect/attribution/attributor.h"

#define ROW_LIMIT 2048
/* It is on by default, and Prometheus has the same history. */
#define SHARE_WITHOUT_DETAIL 8
#define LONGEST_REST_NS (1100 * NS_PER_MS)
#define STOP_LIMIT_SECONDS 15

struct attribution {
    struct attributor attributor;
    struct collection *collection;
    struct current_config *current_config;
    struct config_ref *config_ref; /* the one that the attributor has */
    int news;                      /* the publisher's */
    atomic_bool stopping;
    pthread_t thread;
};

static size_t bytes_for(const struct detail_config *detail)
{
    return detail->enabled ? detail->max_bytes : detail->max_bytes / SHARE_WITHOUT_DETAIL;
}

static int64_t grace_for(const struct config *config)
{
    return 2 * (int64_t)config->window_ns + 5 * NS_PER_SECOND;
}

struct ranks *attribution_new_ranks(const struct config *config)
{
    if (!config->cgroups.enabled && !config->detail.enabled)
        return NULL;
    return ranks_new((int64_t)config->detail.retention_ns, bytes_for(&config->detail), ROW_LIMIT);
}

/* Without the memory for it, the next round tries again. */
static void follow_reload(struct attribution *attribution)
{
    struct attributor *attributor = &attribution->attributor;
    struct config_ref *config_ref = current_config_current(attribution->current_config);
    const struct config *config = &config_ref->config;

    if (config_ref == attribution->config_ref ||
        !attributor_reconfigure(attributor, &config->cgroups)) {
        config_ref_unref(config_ref);
        return;
    }
    attributor->cgroup_paths.grace_ns = grace_for(config);
    ranks_set_limits(attributor->ranks, (int64_t)config->detail.retention_ns,
                     bytes_for(&config->detail));
    config_ref_unref(attribution->config_ref);
    attribution->config_ref = config_ref;
}

static struct aggregator *enter(void *context)
{
    return loop_lock(((struct attribution *)context)->collection);
}

static void leave(void *context, bool has_new_totals)
{
    struct collection *collection = ((struct attribution *)context)->collection;

    loop_unlock(collection);
    if (has_new_totals)
        loop_post_totals(collection);
}

/* Within a long window, the name for one ring's samples may still wait in another ring. */
static void rest(struct attribution *attribution)
{
    eventfd_t count;

    if (wake_wait(attribution->news, clock_now().monotonic_ns + LONGEST_REST_NS))
        eventfd_read(attribution->news, &count);
    else if (attribution->attributor.has_detail)
        collection_drain(attribution->collection);
}

static void *attribute(void *context)
{
    struct attribution *attribution = context;

    pthread_setname_np(pthread_self(), "attribute");
    for (bool is_last = false; !is_last;) {
        is_last = attribution->stopping;
        attributor_work(&attribution->attributor, clock_now());
        follow_reload(attribution);
        if (!is_last && !attribution->stopping)
            rest(attribution);
    }
    groups_give_up(&enter(attribution)->groups);
    leave(attribution, false);
    return NULL;
}

int attribution_start(struct attribution **out, const struct attribution_plan *plan,
                      struct collection *collection, struct publisher *publisher)
{
    const struct config *config = plan->config;

    if (!config->cgroups.enabled && !config->detail.enabled)
        return 0;

    struct attribution *attribution = plan->ranks ? calloc(1, sizeof(*attribution)) : NULL;

    if (!attribution)
        return -ENOMEM;

    struct attributor *attributor = &attribution->attributor;

    attribution->collection = collection;
    attribution->current_config = plan->current_config;
    attribution->config_ref = current_config_current(plan->current_config);
    attribution->news = publisher_listen(publisher);
    attributor->config = &config->cgroups;
    attributor->door = (struct aggregator_door){enter, leave, attribution};
    attributor->ranks = plan->ranks;
    attributor->has_detail = config->detail.enabled;
    attributor->cgroup_paths = (struct cgroup_paths){plan->roots, .grace_ns = grace_for(config)};
    if (plan->roots) {
        attributor->symbolizer.procfs = plan->roots->procfs;
        attributor->symbolizer.open = code_opener_open;
        attributor->symbolizer.context = plan->code_opener;
    }

    int err = attribution->news < 0 ? attribution->news : attributor_init(attributor, clock_now());

    if (!err)
        err = -pthread_create(&attribution->thread, NULL, attribute, attribution);
    if (err) {
        attributor_free(attributor);
        config_ref_unref(attribution->config_ref);
        free(attribution);
    } else {
        *out = attribution;
    }
    return err;
}

void attribution_stop(struct attribution *attribution)
{
    struct timespec deadline = {clock_now().wall_ns / NS_PER_SECOND + STOP_LIMIT_SECONDS, 0};

    if (!attribution)
        return;
    attribution->stopping = true;
    eventfd_write(attribution->news, 1);
    if (pthread_timedjoin_np(attribution->thread, NULL, &deadline)) {
        log_at(LOG_ERROR,
               "stopping without the last window: reading a program's file does not end");
        _exit(EXIT_FAILURE);
    }
    attributor_free(&attribution->attributor);
    config_ref_unref(attribution->config_ref);
    free(attribution);
}
