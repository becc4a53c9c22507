/* Reads placement facts every ten seconds, on a thread of its own, since a cgroup's file may block.
 */
#pragma once

#include "agent/collect/aggregation/aggregator.h"
#include "agent/collect/collect_plan.h"

struct placement_thread;

/* Returns 0 or a negative errno. */
int placement_thread_start(struct placement_thread **out, const struct collect_plan *plan,
                           struct aggregator *aggregator);
struct collector_status placement_thread_status(const struct placement_thread *thread,
                                                const struct config *config, int64_t now_ns);
/* Takes NULL. */
void placement_thread_stop(struct placement_thread *thread);
