/* The counted events of one PMU, as a source whose taps add to totals and give no samples. */
#pragma once

#include "collectors/api/reading.h"
#include "collectors/api/sampler.h"
#include "collectors/host/topology.h"

struct place_sum {
    int32_t place;
    struct count count;
    bool lacks_part; /* an event that belongs to it did not count */
};

/* One thing that is counted, such as an event or the reads from DRAM, over all of its PMUs. */
struct counted {
    struct meter_key key; /* but for its place */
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

struct bank {
    struct source source;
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
struct bank *bank_new(const struct perf_request *request, const struct platform *platform);
bool bank_suits(const struct bank *bank, const struct perf_request *request);
bool bank_add(struct bank *bank, const struct perf_request *request, struct counted *counted);
/* Reads which CPUs its PMU wants. Call it first, and after hotplug. */
void bank_follow_cpus(struct bank *bank, const struct topology *topology);
/* Reads every tap, and opens or closes taps as sampler_sweep() does. `pause` may be NULL. */
void bank_sweep(struct bank *bank, const struct sweep *sweep, const struct topology *topology,
                const struct health *pause);
/* Its taps must be closed. */
void bank_free(struct bank *bank);
