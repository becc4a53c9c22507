/* The totals and health at one tick. Immutable, and shared between threads by reference count. */
#pragma once

#include "agent/collect/aggregation/aggregator.h"

struct sampler_totals {
    struct sampler_info info;
    struct sampler_cpus cpus;
    struct node_counts *node_counts;
    struct peak *peaks; /* by node */
    uint32_t withheld;  /* bits of enum address_fact: not measured after all, and cleared */
};

struct group_totals {
    struct group_name *name;
    int64_t created_wall_ns;
    struct group_counts *counts; /* by sampler */
};

struct snapshot {
    atomic_uint references;
    struct topology *topology;
    struct status status;
    uint64_t sequence; /* the totals are the sum of the windows up to this one */
    struct window_time last_window;
    struct readings readings;
    struct group_totals *groups; /* those that are exported */
    size_t group_count;
    uint64_t groups_displaced;
    uint64_t sideband_dropped;
    size_t sampler_count;
    struct sampler_totals samplers[];
};

/* NULL if there is no memory. */
struct snapshot *snapshot_take(const struct aggregator *aggregator);
struct snapshot *snapshot_ref(struct snapshot *snapshot);
void snapshot_unref(struct snapshot *snapshot);
