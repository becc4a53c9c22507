#include "agent/model/status.h"

#include <string.h>

const char *collector_name(enum collector collector)
{
    static const char *const names[COLLECTOR_COUNT] = {
        [COLLECTOR_IBS] = "ibs",           [COLLECTOR_SAMPLERS] = "samplers",
        [COLLECTOR_COUNTERS] = "counters", [COLLECTOR_UNCORE] = "uncore",
        [COLLECTOR_TOPOLOGY] = "topology", [COLLECTOR_REPLAY] = "replay",
        [COLLECTOR_SYMBOLS] = "symbols",
    };

    return names[collector];
}

bool collector_status_differs(const struct collector_status *a, const struct collector_status *b)
{
    if (!a->backend || !b->backend)
        return a->backend != b->backend;
    return strcmp(a->backend, b->backend) != 0 || a->health.state != b->health.state ||
           strcmp(a->health.reason, b->health.reason) != 0;
}
