/* The health of every collector, and of the agent's other parts that can fail. */
#pragma once

#include "collectors/api/collector.h"

#define STATUS_LIMIT (COLLECTOR_LIMIT + 5)

struct status_entry {
    const char *name;    /* as in the `collector` label; static */
    const char *backend; /* static */
    struct health health;
};

struct status {
    struct status_entry entries[STATUS_LIMIT];
    size_t count;
};

void status_add(struct status *status, const char *name, struct collector_status collector);
/* NULL if it has no part in this run. */
const struct status_entry *status_find(const struct status *status, const char *name);
/* True unless `earlier` has the entry as labels show it: its backend, state and reason. */
bool status_entry_is_new(const struct status_entry *entry, const struct status *earlier);
