/* Live collection, as the main thread runs it: follows the topology and keeps collectors running.
 */
#pragma once

#include <poll.h>

#include "agent/base/buffer.h"
#include "agent/collect/aggregation/collection_thread.h"
#include "agent/collect/collect_plan.h"

struct supervisor;

/* Starts collecting. Returns 0 or a negative errno; stop it either way. */
int supervisor_start(struct supervisor **out, const struct collect_plan *plan,
                     const struct platform *platform);
struct collection *supervisor_collection(const struct supervisor *supervisor);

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

/* Closes the last window, with every sample in it. Takes NULL. */
void supervisor_stop(struct supervisor *supervisor);
