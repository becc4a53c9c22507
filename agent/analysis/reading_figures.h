/* The figures that a person asks of readings. NaN means "not measured". */
#pragma once

#include "agent/model/readings.h"

struct reading_figures {
    double value; /* in its unit: the sum of the counts, or of the levels */
    double per_second;
    double running_share; /* of the time in which it was enabled */
};

/* Over the readings of one type. `name` NULL and ANY_PLACE are all. */
struct reading_figures reading_figures_of(const struct readings *readings,
                                          const struct reading_type *type, const char *name,
                                          int64_t place);
