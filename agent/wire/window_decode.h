/* A window of the stream, turned back into the cells that it was made from. */
#pragma once

#include "agent/collect/aggregation/aggregator.h"
#include "collectors/host/cpu_model.h"
#include "ibs/v1/telemetry.pb-c.h"

bool saved_window_is_sound(const Ibs__V1__Window *window);

/*
 * Adds a sound window to the aggregator's open one. A node that it has not seen is added to the
 * aggregator's topology in place, so nobody else may hold that. Returns 0 or a negative errno.
 */
int saved_window_add(struct aggregator *aggregator, const struct cpu_model *cpu,
                     const Ibs__V1__Window *window);
