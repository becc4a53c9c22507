#include "collectors/base/health.h"

#include <stdarg.h>
#include <stdio.h>

struct health health_make(enum health_state state, const char *reason, const char *fix,
                          const char *cause, ...)
{
    struct health health = {.state = state, .reason = reason, .fix = fix};
    va_list arguments;

    va_start(arguments, cause);
    vsnprintf(health.cause, sizeof(health.cause), cause, arguments);
    va_end(arguments);
    return health;
}

bool health_is_up(const struct health *health)
{
    return health->state == HEALTH_RUNNING || health->state == HEALTH_PARTIAL;
}

const char *health_state_name(enum health_state state)
{
    static const char *const names[HEALTH_STATE_COUNT] = {
        [HEALTH_OFF] = "off",
        [HEALTH_RUNNING] = "running",
        [HEALTH_PARTIAL] = "partial",
        [HEALTH_PAUSED] = "paused",
        [HEALTH_UNSUPPORTED] = "unsupported",
        [HEALTH_DENIED] = "denied",
        [HEALTH_FAILED] = "failed",
    };

    return names[state];
}
