/* Live collection, as the main thread runs it: follows the topology and keeps samplers attached. */
#pragma once

#include <poll.h>

#include "agent/base/buffer.h"
#include "agent/collect/aggregation/collection_thread.h"
#include "agent/collect/attribution/thread.h"
#include "agent/collect/collector_set.h"
#include "agent/collect/live/leases.h"
#include "collectors/profilers/profilers.h"

struct supervisor {
    const struct platform *platform;
    struct topology *topology;
    struct collector_set collector_set;
    struct collection *collection;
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

/* Starts collecting onto the publisher. Returns 0 or a negative errno; stop it either way. */
int supervisor_start(struct supervisor *supervisor, const struct attribution_plan *plan,
                     const struct platform *platform, struct publisher *publisher);

/* Why the backend that the configuration names does not run, or NULL. */
const struct health *supervisor_failed_backend(const struct supervisor *supervisor);
/*
 * Reopens what has changed. `config` must live until the next such call. If that makes a named
 * backend fail, it goes back, says why and returns false.
 */
bool supervisor_reconfigure(struct supervisor *supervisor, const struct config *config,
                            struct buffer *problem);

#define SUPERVISOR_WAITS 2

/* Fills in what to poll for, and returns when to call supervisor_work() at the latest. */
int64_t supervisor_prepare_wait(const struct supervisor *supervisor,
                                struct pollfd waits[SUPERVISOR_WAITS], struct instant now);
/* Lends the hardware or takes it back, and sweeps once a second. Logs each change of health. */
void supervisor_work(struct supervisor *supervisor, const struct pollfd waits[SUPERVISOR_WAITS],
                     struct instant now);

/* Closes the last window, with every sample in it. Takes a zeroed struct. */
void supervisor_stop(struct supervisor *supervisor);

/* The health of the topology collector after a scan that returned `err`. */
struct collector_status topology_status(const struct platform *platform, int err);
