/*
 * The collection thread. It drains readers into the aggregator, and at each tick closes the window
 * and posts it on the publisher. It does nothing that can block: readers are opened, checked and
 * closed by the main thread.
 */
#pragma once

#include "agent/store/publisher.h"

struct collection;

/* Opens the first window and starts the thread. Returns 0 or a negative errno. */
int collection_start(struct collection **out, struct publisher *publisher, int64_t window_ns,
                     struct topology *topology);
/* Posts the last window, and frees the loop. Its readers must have been released. Takes NULL. */
void collection_stop(struct collection *collection);

/* With a new length, the open window ends at the next multiple of that. */
void collection_set_window(struct collection *collection, int64_t window_ns);

/* Valid until the loop stops. */
const struct reader_owner *collection_reader_owner(struct collection *collection);

/* Lends the aggregator, to any thread. Keep it briefly: the tick waits. */
struct aggregator *loop_lock(struct collection *collection);
void loop_unlock(struct collection *collection);

/* Drains every reader now, between two ticks. */
void collection_drain(struct collection *collection);
/* Shows totals that have changed between two windows. */
void loop_post_totals(struct collection *collection);
/* A change shows at once, however long the window. The first call makes the first post. */
void collection_set_status(struct collection *collection, const struct status *status);
