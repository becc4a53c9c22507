#pragma once

#include "collectors/base/macros.h"

struct window_time {
    int64_t start_wall_ns;
    int64_t duration_ns;
    int64_t end_ns; /* monotonic */
};

/*
 * A window belongs to the minute in which it ends. Its tick comes a little late, so its time is
 * taken to be this long before its end.
 */
static inline int64_t window_lead_ns(int64_t duration_ns)
{
    return (duration_ns < NS_PER_SECOND ? duration_ns : NS_PER_SECOND) / 2;
}
