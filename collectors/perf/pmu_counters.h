/* The counted events of one PMU, as a backend whose readers add to totals and give no samples. */
#pragma once

#include "collectors/api/reading.h"
#include "collectors/api/sampler.h"
#include "collectors/host/topology.h"
#include "collectors/perf/counter_set.h"
#include "collectors/perf/event.h"

struct place_sum {
    int32_t place;
    struct count count;
    bool lacks_part; /* an event that belongs to it did not count */
    bool has_resting_cpu;
    /* These stay, so that gauges do not come and go while CPUs rest. Each is 0 if there is none. */
    double running_share, frequency;
};

/* One thing that is counted, such as an event or the reads from DRAM, over all of its PMUs. */
struct counted {
    struct reading_key key; /* but for its place */
    uint32_t multiplier, divisor;
    bool is_optional;      /* the machine may lack it */
    struct health refusal; /* HEALTH_OK unless the machine lacks it */

    /* Since the last report. */
    struct place_sum *sums;
    size_t sum_count;
    bool is_starved; /* open for a while, yet given no counter */
    bool lacks_cpu;

    uint64_t unjudged_events; /* since they were last set against the CPUs' busy time */
    bool is_implausible;
};

struct pmu_counters {
    struct backend backend;
    struct sampler sampler;
    const struct platform *platform;
    const struct topology *topology; /* valid only during a sweep */
    const struct cpu_busy *busy;     /* the same; may be NULL */
    uint64_t unjudged_busy_ns;
    struct cpuset cpus; /* the PMU's own, with `has_cpus` */
    bool has_cpus;
    uint32_t isolated_count; /* of those, how many are left alone */
    bool is_on_core;
    bool is_uncore;
    bool spans_nodes; /* one of its units serves several nodes */
    bool ungrouped;

    struct perf_request *requests;
    struct counted **counted; /* what each request adds to */
    size_t count;
};

/* For events like `request`. NULL if there is no memory. */
struct pmu_counters *pmu_counters_new(const struct perf_request *request,
                                      const struct platform *platform);
bool pmu_counters_suits(const struct pmu_counters *counters, const struct perf_request *request);
bool pmu_counters_add(struct pmu_counters *counters, const struct perf_request *request,
                      struct counted *counted);
/* Reads which CPUs its PMU wants. Call it first, and after hotplug. */
void pmu_counters_follow_cpus(struct pmu_counters *counters, const struct topology *topology);
/* Reads every reader, and opens or closes readers as sampler_sweep() does. `pause` may be NULL. */
void pmu_counters_sweep(struct pmu_counters *counters, const struct sweep *sweep,
                        const struct topology *topology, const struct health *pause);
/* Its readers must be closed. */
void pmu_counters_free(struct pmu_counters *counters);
