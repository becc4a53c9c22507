#include "agent/collect/attribution/thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/wake.h"
#include "agent/collect/aggregation/aggregator_attribution.h"
#include "agent/collect/attribution/attributor.h"

#define ROW_LIMIT 2048
/* Prometheus has the same history. */
#define SHARE_WITHOUT_DETAIL 8
#define LONGEST_REST_NS (1100 * NS_PER_MS)
#define STOP_LIMIT_SECONDS 15

struct attribution {
    struct collect_plan plan;
    struct attributor *attributor;
    struct collection *collection;
    struct config_ref *config_ref; /* the one that the attributor has */
    int news;                      /* the publisher's */
    atomic_bool stopping;
    pthread_t thread;
};

static struct minutes_limits limits_for(const struct detail_config *detail)
{
    return (struct minutes_limits){(int64_t)detail->retention_ns,
                                   detail->max_bytes / (detail->enabled ? 1 : SHARE_WITHOUT_DETAIL),
                                   detail->addresses};
}

static unsigned tables_for(const struct config *config)
{
    if (!config->detail.enabled)
        return config->cgroups.enabled ? BIT(RANK_GROUPS) : 0;
    return config->detail.stack_depth ? RANK_ALL_TABLES : RANK_ALL_TABLES & ~RANK_STACK_TABLES;
}

static int64_t grace_for(const struct config *config)
{
    return 2 * (int64_t)config->window_ns + 5 * NS_PER_SECOND;
}

struct minutes *attribution_new_minutes(const struct config *config, const struct host_info *host)
{
    struct minutes *minutes = minutes_new(host, ROW_LIMIT, config->detail.enabled != DETAIL_OFF);

    if (minutes)
        minutes_set_limits(minutes, limits_for(&config->detail));
    return minutes;
}

/* Without the memory for it, the next round tries again. */
static void follow_reload(struct attribution *attribution)
{
    struct config_ref *current = current_config_get(attribution->plan.current_config);
    const struct config *config = &current->config;

    if (current == attribution->config_ref ||
        !attributor_reconfigure(attribution->attributor, &config->cgroups, grace_for(config))) {
        config_ref_unref(current);
        return;
    }
    minutes_set_limits(attribution->plan.minutes, limits_for(&config->detail));
    config_ref_unref(attribution->config_ref);
    attribution->config_ref = current;
}

/* Within a long window, the name for one ring's samples may still wait in another ring. */
static void rest(struct attribution *attribution)
{
    eventfd_t count;

    if (wake_wait(attribution->news, clock_now().monotonic_ns + LONGEST_REST_NS))
        eventfd_read(attribution->news, &count);
    else if (attribution->plan.config->detail.enabled)
        collection_drain(attribution->collection);
}

static void *attribute(void *context)
{
    struct attribution *attribution = context;

    pthread_setname_np(pthread_self(), "attribute");
    for (bool is_last = false; !is_last;) {
        is_last = attribution->stopping;
        attributor_work(attribution->attributor, clock_now());
        follow_reload(attribution);
        if (!is_last && !attribution->stopping)
            rest(attribution);
    }
    /* The last window must have its names before it closes, and then go into the last minute. */
    aggregator_give_up_naming(collection_aggregator(attribution->collection));
    collection_halt(attribution->collection);
    attributor_work(attribution->attributor, clock_now());
    attributor_finish(attribution->attributor);
    minutes_seal(attribution->plan.minutes);
    return NULL;
}

static void attribution_free(struct attribution *attribution)
{
    attributor_free(attribution->attributor);
    config_ref_unref(attribution->config_ref);
    free(attribution);
}

int attribution_start(struct attribution **out, const struct collect_plan *plan,
                      struct collection *collection)
{
    const struct config *config = plan->config;
    struct attribution *attribution = malloc(sizeof(*attribution));
    const struct attributor_plan attributor_plan = {
        .aggregator = collection_aggregator(collection),
        .host = &plan->run->host,
        .config = &config->cgroups,
        .minutes = plan->minutes,
        .tables = tables_for(config),
        .roots = plan->roots,
        .grace_ns = grace_for(config),
        .readers = plan->readers,
    };

    if (!attribution)
        return -ENOMEM;
    *attribution = (struct attribution){*plan, attributor_new(&attributor_plan, clock_now()),
                                        collection, current_config_get(plan->current_config),
                                        .news = publisher_listen(plan->publisher)};

    int err = attribution->attributor ? 0 : -ENOMEM;

    if (!err)
        err = attribution->news < 0
                  ? attribution->news
                  : -pthread_create(&attribution->thread, NULL, attribute, attribution);
    if (err)
        attribution_free(attribution);
    else
        *out = attribution;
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
        log_at(LOG_ERROR, "stopping without the last window: finding names does not end");
        _exit(EXIT_FAILURE);
    }
    attribution_free(attribution);
}
