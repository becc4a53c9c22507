/*
 * POWER's event-based branches. Their overflows go straight to a handler in the measured thread, so
 * all that we can tell is whether the hardware took them.
 */
#pragma once

#include "collectors/api/platform.h"

/* False if the event's code leaves the choice of counter open, which the kernel refuses. */
bool ebb_names_counter(const struct perf_request *event);

/* All of a task's form one group. Returns a descriptor, or a negative errno. */
int ebb_open(const struct perf_request *event, int32_t task, int leader,
             const struct platform *platform);
void ebb_start(int leader);
bool ebb_was_scheduled(int leader);
