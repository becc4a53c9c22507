#include "agent/core/live.h"

#include <errno.h>
#include <string.h>

#include "agent/base/log.h"
#include "collectors/topology/scan.h"

struct collector_status live_topology_status(const struct platform *platform, int err)
{
    if (!err)
        return (struct collector_status){"sysfs", HEALTH_OK};
    return (struct collector_status){
        "sysfs",
        health_make(HEALTH_FAILED, "unreadable", "mount sysfs, or point --path.sysfs at it",
                    "cannot read the CPUs and nodes under %s/devices/system: %s",
                    platform->roots.sysfs, strerror(-err)),
    };
}

/* After a failure the last good topology stays in force. */
static int refresh_topology(struct live *live)
{
    struct topology *next = NULL;
    int err = topology_scan(&next, live->platform, live->topology);

    if (!err) {
        err = ledger_set_topology(loop_lock(live->loop), next);
        loop_unlock(live->loop);
    }
    topology_unref(err ? next : live->topology);
    if (!err)
        live->topology = next;
    return err;
}

static void log_status(enum collector collector, const struct collector_status *status)
{
    const struct health *health = &status->health;
    bool is_well = health->state == HEALTH_RUNNING || health->state == HEALTH_OFF;

    log_at(is_well ? LOG_INFO : LOG_WARN, "collector state", "collector", collector_name(collector),
           "backend", status->backend, "state", health_state_name(health->state), "reason",
           health->reason, "cause", health->cause, "fix", health->fix);
}

void live_sweep(struct live *live, struct instant now)
{
    struct status status = {0};

    status.collectors[COLLECTOR_TOPOLOGY] =
        live_topology_status(live->platform, refresh_topology(live));
    roster_sweep(&live->roster, live->topology, now, &status);
    for (size_t i = 0; i < live->roster.count; i++) {
        const struct sampler *sampler = &live->roster.entries[i].sampler;
        struct account *account = ledger_find(loop_lock(live->loop), sampler->source->info.name);

        /* A sampler that has never had a tap has no account, and no series. */
        if (account)
            account->cpus = sampler->cpus;
        loop_unlock(live->loop);
    }
    loop_set_status(live->loop, &status);

    for (unsigned i = 0; i < COLLECTOR_COUNT; i++)
        if (collector_status_differs(&live->status.collectors[i], &status.collectors[i]))
            log_status(i, &status.collectors[i]);
    live->status = status;
}

int live_start(struct live *live, const struct config *config, const struct platform *platform,
               struct board *board)
{
    *live = (struct live){.platform = platform, .topology = topology_new(NULL)};

    int err = live->topology ? 0 : -ENOMEM;

    if (!err)
        err = loop_start(&live->loop, board, (int64_t)config->window_ns, live->topology);
    if (!err)
        err = roster_init(&live->roster, config, platform, loop_tap_host(live->loop));
    if (!err)
        live_sweep(live, clock_now());
    return err;
}

void live_stop(struct live *live)
{
    roster_free(&live->roster, clock_now());
    loop_stop(live->loop);
    topology_unref(live->topology);
    *live = (struct live){0};
}
