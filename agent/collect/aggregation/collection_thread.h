/*
 * The collection thread. It drains CPU readers into the aggregator, and at each tick closes the
 * window. It does nothing that can block: readers are opened, checked and closed by the main
 * thread.
 */
#pragma once

#include "agent/collect/aggregation/aggregator.h"

struct collection;

/*
 * Makes the aggregator, opens the first window and starts the thread. Returns 0 or a negative
 * errno.
 */
int collection_start(struct collection **out, const struct run_info *run,
                     struct publisher *publisher, int64_t window_ns, struct topology *topology);
/* Publishes the last window, and frees all. Its readers must have been released. Takes NULL. */
void collection_stop(struct collection *collection);
/* Only closes the last window. */
void collection_halt(struct collection *collection);

/* With a new length, the open window ends at the next multiple of that. */
void collection_set_window(struct collection *collection, int64_t window_ns);
/* Drains every reader now, between two ticks. */
void collection_drain(struct collection *collection);

/* Each is valid until it stops. */
const struct reader_owner *collection_reader_owner(struct collection *collection);
struct aggregator *collection_aggregator(struct collection *collection);
