/* One sampler's counts for one group of cgroups. */
#pragma once

#include "agent/model/histogram.h"
#include "collectors/api/sample.h"

enum served_by {
    SERVED_BY_CACHE,
    SERVED_BY_LOCAL_DRAM,
    SERVED_BY_REMOTE_DRAM,
    SERVED_BY_CXL,
    SERVED_BY_OTHER,
    SERVED_BY_COUNT
};

enum group_cell {
    GROUP_SAMPLES,
    GROUP_EVENTS,
    GROUP_HITM,
    GROUP_LOADS,                                  /* [served_by] */
    GROUP_CYCLES = GROUP_LOADS + SERVED_BY_COUNT, /* [served_by] */
    GROUP_TLB_LOOKUPS = GROUP_CYCLES + SERVED_BY_COUNT,
    GROUP_TLB_MISSES, /* of both levels, so page walks */
    GROUP_TLB_REFILL_CYCLES,
    /* The walks for 4 KiB pages whose cycles are known. */
    GROUP_SMALL_WALKS,
    GROUP_SMALL_WALK_CYCLES,
    GROUP_CELLS
};

struct group_counts {
    count_t cells[GROUP_CELLS];
};

static inline enum served_by served_by_of(enum memory_source source)
{
    if (BIT(source) & (BIT(SOURCE_L1) | BIT(SOURCE_L2) | SOURCES_SHARED_CACHE))
        return SERVED_BY_CACHE;
    if (BIT(source) & SOURCES_DRAM)
        return source == SOURCE_LOCAL_DRAM ? SERVED_BY_LOCAL_DRAM : SERVED_BY_REMOTE_DRAM;
    return source == SOURCE_CXL ? SERVED_BY_CXL : SERVED_BY_OTHER;
}

void group_counts_add(struct group_counts *sum, const struct group_counts *part);

/* What it costs: its load cycles or, if the sampler has no latency, its events. */
double group_counts_weight(const struct group_counts *counts, const struct sampler_info *info);
