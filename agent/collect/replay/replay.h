/* --replay: a perf.data file in place of every live collector. */
#pragma once

#include "agent/collect/attribution/thread.h"
#include "collectors/host/cpu_model.h"

struct replay {
    /* Set by the caller. */
    const char *path;
    int fd;
    bool repeats;
    int stop_fd; /* to -1 */

    struct cpu_model cpu; /* of the recording */
    struct collection *collection;
    struct attribution *attribution;
    pthread_t thread;
    bool has_thread;
};

/* Checks the file, and starts to serve it onto the publisher. Logs any failure. Stop it either way.
 */
bool replay_start(struct replay *replay, struct publisher *publisher,
                  const struct attribution_plan *plan);
void replay_stop(struct replay *replay);
