/* The health of every collector. */
#pragma once

#include "collectors/base/health.h"

enum collector {
    COLLECTOR_IBS,
    COLLECTOR_SAMPLERS,
    COLLECTOR_COUNTERS,
    COLLECTOR_UNCORE,
    COLLECTOR_TOPOLOGY,
    COLLECTOR_REPLAY,
    COLLECTOR_SYMBOLS,
    COLLECTOR_COUNT
};

struct collector_status {
    const char *backend; /* static; NULL if the collector has no part in this run */
    struct health health;
};

struct status {
    struct collector_status collectors[COLLECTOR_COUNT];
};

const char *collector_name(enum collector collector);

/* Compares what labels show: backend, state and reason. */
bool collector_status_differs(const struct collector_status *a, const struct collector_status *b);
