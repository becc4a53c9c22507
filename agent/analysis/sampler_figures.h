/*
 * The figures that a person asks of one sampler, over all of its nodes. NaN means "not measured".
 */
#pragma once

#include "agent/model/snapshot.h"

struct latency_summary {
    double mean, p50, p99;
    double cycles; /* summed */
};

struct source_summary {
    double samples;
    double ops;
    double share; /* of all ops of this kind */
    double error; /* of the share: half of a 95% interval */
    double hitm_share;
    struct latency_summary latency;
};

struct op_summary {
    double samples;
    double ops;
    double cycles;
    struct source_summary sources[SOURCE_COUNT];
};

struct summary {
    const struct sampler_info *info;
    count_t cells[CELL_NUMA]; /* the sum of every row */
    struct op_summary by_op[OP_COUNT];
    struct latency_summary fetch_latency;
};

void summary_of(struct summary *summary, const struct sampler_totals *sampler);

static inline bool summary_has(const struct summary *summary, enum measure measure)
{
    return summary->info->measures & BIT(measure);
}

/* The sum of `count` cells from `first`. */
double summary_sum(const struct summary *summary, size_t first, size_t count);
/* NaN if `whole` is 0. */
double summary_ratio(double part, double whole);
