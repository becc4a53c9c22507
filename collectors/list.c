#include <assert.h>

#include "collectors/api/collector.h"

extern const struct collector counters_collector, ibs_collector, samplers_collector,
    uncore_collector;

/* IBS comes before the samplers that stand in for it. */
const struct collector *const collectors[] = {
    &ibs_collector,
    &samplers_collector,
    &counters_collector,
    &uncore_collector,
};
const size_t collector_count = ARRAY_LENGTH(collectors);

static_assert(ARRAY_LENGTH(collectors) <= COLLECTOR_LIMIT, "raise COLLECTOR_LIMIT");
