/* How a collector is doing, and why. Collectors never log: they fill in one of these. */
#pragma once

#include <stdbool.h>

enum health_state {
    HEALTH_OFF,
    HEALTH_RUNNING,
    HEALTH_PARTIAL,
    HEALTH_PAUSED,
    HEALTH_UNSUPPORTED,
    HEALTH_DENIED,
    HEALTH_FAILED,
    HEALTH_STATE_COUNT
};

#define HEALTH_TEXT_SIZE 256

struct health {
    enum health_state state;
    const char *reason;           /* a short fixed word, fit for a label; static */
    const char *fix;              /* what the operator can do, or ""; static */
    char cause[HEALTH_TEXT_SIZE]; /* one sentence, or ""; may hold text from outside */
};

#define HEALTH_OK ((struct health){.state = HEALTH_RUNNING, .reason = "ok", .fix = ""})

__attribute__((format(printf, 4, 5))) struct health
health_make(enum health_state state, const char *reason, const char *fix, const char *cause, ...);

bool health_is_up(const struct health *health);
const char *health_state_name(enum health_state state);
