/* Live collection, as the main thread runs it: follows the topology and keeps samplers attached. */
#pragma once

#include "agent/core/loop.h"
#include "agent/core/roster.h"

#define LIVE_SWEEP_NS NS_PER_SECOND

struct live {
    const struct platform *platform;
    struct topology *topology;
    struct roster roster;
    struct loop *loop;
    struct status status;
};

/* Starts collecting onto the board. Returns 0 or a negative errno; stop it either way. */
int live_start(struct live *live, const struct config *config, const struct platform *platform,
               struct board *board);
/* Call it every LIVE_SWEEP_NS. Logs each change of health. */
void live_sweep(struct live *live, struct instant now);
/* Closes the last window, with every sample in it. Takes a zeroed struct. */
void live_stop(struct live *live);

/* The health of the topology collector after a scan that returned `err`. */
struct collector_status live_topology_status(const struct platform *platform, int err);
