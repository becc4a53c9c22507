#include "collectors/profilers/allowance.h"

#include <stddef.h>

#include "collectors/base/macros.h"

#define MINUTE_NS (60 * NS_PER_SECOND)
#define LIMIT_NS (15 * MINUTE_NS)
/* Charged ahead and in steps, so that a storm of short runs cannot have us reopen without end. */
#define STEP_NS (5 * NS_PER_SECOND)
#define AHEAD_NS (2 * NS_PER_SECOND)

bool allowance_take(struct allowance *allowance, int64_t now_ns)
{
    int64_t minute = now_ns / MINUTE_NS, charged_ns = 0;
    size_t slot = (size_t)minute % ALLOWANCE_MINUTES;

    if (now_ns + AHEAD_NS <= allowance->paid_until_ns)
        return true;
    for (size_t i = 0; i < ALLOWANCE_MINUTES; i++)
        if (minute - allowance->by_minute[i].minute < ALLOWANCE_MINUTES)
            charged_ns += allowance->by_minute[i].charged_ns;
    if (charged_ns + STEP_NS > LIMIT_NS)
        return false;
    if (allowance->by_minute[slot].minute != minute)
        allowance->by_minute[slot].charged_ns = 0;
    allowance->by_minute[slot].minute = minute;
    allowance->by_minute[slot].charged_ns += STEP_NS;
    if (allowance->paid_until_ns < now_ns)
        allowance->paid_until_ns = now_ns;
    allowance->paid_until_ns += STEP_NS;
    return true;
}
