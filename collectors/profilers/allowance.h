/* The time for which we yield to unprivileged profilers, all together: 15 minutes in any hour. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ALLOWANCE_MINUTES 62 /* every minute in which time can be charged for one hour */

struct allowance {
    struct {
        int64_t minute, charged_ns;
    } by_minute[ALLOWANCE_MINUTES];
    int64_t paid_until_ns;
};

/* True if we may yield now, which is charged. While yielding, ask at least every two seconds. */
bool allowance_take(struct allowance *allowance, int64_t now_ns);
