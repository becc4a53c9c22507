/* Live collection, as the main thread runs it: follows the topology and keeps samplers attached. */
#pragma once

#include <poll.h>

#include "agent/base/buffer.h"
#include "agent/collect/attribution/thread.h"
#include "agent/collect/collection_thread.h"
#include "agent/collect/collector_set.h"
#include "agent/collect/leases.h"
#include "collectors/profilers/profilers.h"

struct live {
    const struct platform *platform;
    struct topology *topology;
    struct roster roster;
    struct loop *loop;
    struct attribution *attribution;
    const struct code_opener *code_opener; /* NULL without detail */
    struct status status;
    int64_t counted_ns; /* when the counters were last read */
    int64_t sweep_due_ns;
    bool has_explained_nmis;

    struct profilers profilers;
    struct health execs_health; /* as last logged */
    int64_t deaf_until_ns;      /* to exec records */
    struct leases leases;
};

/* Starts collecting onto the board. Returns 0 or a negative errno; stop it either way. */
int live_start(struct live *live, const struct attribution_plan *plan,
               const struct platform *platform, struct board *board);

/* Why the backend that the configuration names does not run, or NULL. */
const struct health *live_failed_backend(const struct live *live);
/*
 * Reopens what has changed. `config` must live until the next such call. If that makes a named
 * backend fail, it goes back, says why and returns false.
 */
bool live_reconfigure(struct live *live, const struct config *config, struct buffer *problem);

#define LIVE_WAITS 2

/* Fills in what to poll for, and returns when to call live_work() at the latest. */
int64_t live_prepare_wait(const struct live *live, struct pollfd waits[LIVE_WAITS],
                          struct instant now);
/* Lends the hardware or takes it back, and sweeps once a second. Logs each change of health. */
void live_work(struct live *live, const struct pollfd waits[LIVE_WAITS], struct instant now);

/* Closes the last window, with every sample in it. Takes a zeroed struct. */
void live_stop(struct live *live);

/* The health of the topology collector after a scan that returned `err`. */
struct collector_status live_topology_status(const struct platform *platform, int err);
