/* Which events are counted, and what follows from them. */
#pragma once

#include "collectors/perf/counters.h"

/* The events listed, or with `names` NULL a small set that explains memory behaviour. */
void counters_choose(struct counters *counters, char *const *names, size_t count);

/* Call it before counters_report(), which clears what it needs. */
void counters_report_frequencies(const struct counters *counters, const struct reading_sink *sink);
