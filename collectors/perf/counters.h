/* A collector that counts: keeps its events open, and adds their readings up. One thread only. */
#pragma once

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
/* The events listed, or with `names` NULL a small set that explains memory behaviour. */
void counters_choose(struct counters *counters, char *const *names, size_t count);
/* Adds an event to the quantity of this kind and name, with each count worth that fraction. */
struct counted *counters_add(struct counters *counters, const struct event *event,
                             enum reading_kind kind, const char *name, uint32_t multiplier,
                             uint32_t divisor);

/*
 * Call it once a second. It updates `health`. `pause` closes everything, and `core_pause` only the
 * cores' hardware counters. Either may be NULL.
 */
void counters_sweep(struct counters *counters, const struct sweep *sweep,
                    const struct topology *topology, const struct health *pause,
                    const struct health *core_pause);
/* True if it has some of the cores' hardware counters, or has lent them. */
bool counters_hold_cores(const struct counters *counters);
/* Takes a last reading, and closes everything. A later sweep starts afresh. */
void counters_detach(struct counters *counters, int64_t now_ns);
/* Hands over what has been read since the last call. It neither blocks nor allocates. */
void counters_report(struct counters *counters, const struct reading_sink *sink);

/* How many descriptors it needs on all of its CPUs. */
uint64_t counters_descriptors(const struct counters *counters);
void counters_free(struct counters *counters, int64_t now_ns);
