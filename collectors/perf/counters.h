/* The core of a collector that counts: keeps its events open, and adds their readings up. One
 * thread only. */
#pragma once

#include "collectors/api/collector.h"
#include "collectors/perf/pmu_counters.h"

struct counters {
    const struct platform *platform;
    struct counted *counted[EVENT_LIST_LIMIT];
    size_t counted_count;
    struct pmu_counters **pmus; /* one for each PMU */
    size_t pmu_count;
    struct cpuset online; /* at the last sweep */
    bool is_out_of_memory;
    /* Its health while nothing is wrong, or why it has nothing to count. */
    struct health at_best;
    struct health health;
};

/* It starts off. `platform` must outlive it. */
void counters_init(struct counters *counters, const struct platform *platform);
/* True, with the counters emptied, unless they have all their events already. */
bool counters_start_over(struct counters *counters, int64_t now_ns);
/* Adds an event to the quantity of this type and name, with each count worth that fraction. */
struct counted *counters_add(struct counters *counters, const struct event *event,
                             const struct reading_type *type, const char *name, uint32_t multiplier,
                             uint32_t divisor);
/* NULL if it is not counted. */
struct counted *counters_find(const struct counters *counters, const struct reading_type *type,
                              const char *name);

/* Reads, and opens or lends what it must. It updates `health` too. */
struct collector_status counters_collect(struct counters *counters, struct collector_sweep *sweep);

/* As in struct collector, for a state that begins with a struct counters. */
void counters_report(void *state, const struct reading_sink *sink);
void counters_detach(void *state, int64_t now_ns);
void counters_add_needs(const void *state, struct collector_needs *needs);
void counters_free(void *state);
