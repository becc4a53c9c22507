/* Encodes the open window for the stream. */
#pragma once

#include "agent/base/frame.h"
#include "agent/collect/aggregation/aggregator.h"

/* As it would be if it closed at `time`. NULL if there is no memory. */
struct frame *window_frame(const struct aggregator *aggregator, const struct window_time *time,
                           const char *run_id);
