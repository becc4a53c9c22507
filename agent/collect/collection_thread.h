/*
 * The collection thread. It drains taps into the ledger, and at each tick closes the window and
 * posts it on the board. It does nothing that can block: taps are opened, checked and closed by
 * the main thread.
 */
#pragma once

#include "agent/store/publisher.h"

struct loop;

/* Opens the first window and starts the thread. Returns 0 or a negative errno. */
int loop_start(struct loop **out, struct board *board, int64_t window_ns,
               struct topology *topology);
/* Posts the last window, and frees the loop. Its taps must have been released. Takes NULL. */
void loop_stop(struct loop *loop);

/* With a new length, the open window ends at the next multiple of that. */
void loop_set_window(struct loop *loop, int64_t window_ns);

/* Valid until the loop stops. */
const struct tap_host *loop_tap_host(struct loop *loop);

/* Lends the ledger, to any thread. Keep it briefly: the tick waits. */
struct ledger *loop_lock(struct loop *loop);
void loop_unlock(struct loop *loop);

/* Drains every tap now, between two ticks. */
void loop_drain(struct loop *loop);
/* Shows totals that have changed between two windows. */
void loop_post_totals(struct loop *loop);
/* A change shows at once, however long the window. The first call makes the first post. */
void loop_set_status(struct loop *loop, const struct status *status);
