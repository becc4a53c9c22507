/* The groups of a window. A new cgroup's counts come under its id, and its name in a later window.
 */
#pragma once

#include "agent/model/summary.h"
#include "ibs/v1/telemetry.pb-c.h"

/* The counts that wait for their names, by run and id. A zeroed one is empty. */
struct pending_groups {
    struct map by_id;
};

/* The summary must have the window's samplers. Each returns 0 or -ENOMEM. */
int groups_decode(struct summary *summary, const Ibs__V1__Window *window,
                  struct pending_groups *pending);
/* After the last window: what still waits counts as `unknown`. It frees all, even after a failure.
 */
int pending_groups_finish(struct pending_groups *pending, struct summary *summary);
