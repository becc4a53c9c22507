/* The figures that a person asks of one sampler. NaN means "not measured". */
#pragma once

#include "agent/model/summary.h"

/* In place of a node's index, or of a locality. */
#define FIGURES_ALL (-1)

struct latency_figures {
    double mean, p50, p99;
    double cycles; /* summed */
};

struct source_figures {
    double samples;
    double ops;
    double share; /* of all ops of this kind */
    double error; /* of the share: half of a 95% interval */
    double hitm_share;
    struct latency_figures latency;
};

struct op_figures {
    double samples;
    double ops;
    double cycles;
    struct source_figures sources[SOURCE_COUNT];
};

/* With MEASURES_OP_DETAIL. */
struct detail_figures {
    double branch_share, memory_share, microcode_share;   /* of ops */
    double taken_share, return_share, mispredicted_share; /* of branches */
    double locked_share, misaligned_share;                /* of memory ops */
    double retire_cycles;                                 /* for each op */
};

struct sampler_figures {
    const struct sampler_info *info;
    uint32_t withheld;        /* as from sampler_summary_withheld() */
    count_t cells[CELL_NUMA]; /* the sum of the rows, without what is withheld */
    double samples, lost, lost_share;
    double events, kernel_share;
    double dram_loads, remote_dram_share, dram_latency_cycles;
    double hitm_loads;
    double tlb_refill_cycles; /* for each miss of the L1 TLB */
    struct op_figures by_op[OP_COUNT];
    struct detail_figures detail;
    struct latency_figures fetch_latency;
};

/* For the CPUs of the node with this index, or of FIGURES_ALL. */
void sampler_figures_of(struct sampler_figures *figures, const struct sampler_summary *sampler,
                        int node);

/* Loads from memory, from the CPUs of one node to the memory of another. */
struct numa_figures {
    double loads, mean_cycles;
};

/* Each of the three may be FIGURES_ALL. */
struct numa_figures numa_figures_of(const struct sampler_summary *sampler, int cpu_node,
                                    int mem_node, int locality);

static inline bool sampler_measures(const struct sampler_info *info, enum measure measure)
{
    return info->measures & BIT(measure);
}

/* NaN if `whole` is 0. */
double ratio_of(double part, double whole);
