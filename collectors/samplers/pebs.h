/* Intel's PEBS load-latency facility as a sampler of memory. */
#pragma once

#include "collectors/perf/backend.h"

#define PEBS_NAME "mem-loads"
/* It counts only the slow loads that the hardware follows, one at a time. */
#define PEBS_PERIOD 20011

void pebs_backend(struct perf_backend *backend, uint64_t period, const struct platform *platform);
