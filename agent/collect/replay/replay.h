/* --replay: a perf.data file in place of every live collector. */
#pragma once

#include "agent/collect/aggregation/collection_thread.h"
#include "agent/collect/collect_plan.h"

struct replay;

/* Checks the file, and starts to serve it. NULL, with the cause in the log, if it cannot. */
struct replay *replay_start(const char *path, int fd, bool repeats,
                            const struct collect_plan *plan);
struct collection *replay_collection(const struct replay *replay);
/* The storage's state can change at any time, so call it now and then. */
void replay_post_status(struct replay *replay);
/* Takes NULL. */
void replay_stop(struct replay *replay);
