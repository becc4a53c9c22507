#include "agent/analysis/sampler_figures.h"

#include <math.h>
#include <string.h>

double ratio_of(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static double sum_of(const struct sampler_figures *figures, size_t first, size_t count)
{
    return (double)cells_sum(figures->cells + first, count);
}

static struct latency_figures latency_of(const count_t *histogram)
{
    double cycles = (double)histogram[HISTOGRAM_SUM];

    return (struct latency_figures){ratio_of(cycles, (double)histogram_count(histogram)),
                                    histogram_quantile(histogram, 0.5),
                                    histogram_quantile(histogram, 0.99), cycles};
}

/* Agresti and Coull's interval, which stays honest for a handful of samples. */
static double error_of(double share, double samples)
{
    double adjusted = (share * samples + 2) / (samples + 4);

    return 1.96 * sqrt(adjusted * (1 - adjusted) / (samples + 4));
}

static void sum_up_op(struct sampler_figures *figures, enum memory_op op, double unevenness)
{
    static const struct latency_figures no_latency = {NAN, NAN, NAN, 0};
    const count_t *cells = figures->cells;
    struct op_figures *all = &figures->by_op[op];

    all->samples = sum_of(figures, memory_cell(CELL_MEMORY_SAMPLES, op, 0), SOURCE_COUNT);
    all->ops = sum_of(figures, memory_cell(CELL_MEMORY_OPS, op, 0), SOURCE_COUNT);

    for (unsigned source = 0; source < SOURCE_COUNT; source++) {
        struct source_figures *one = &all->sources[source];
        double hitm = (double)cells[CELL_HITM + source];
        bool tells_hitm = op == OP_LOAD && sampler_measures(figures->info, MEASURES_HITM) &&
                          ((BIT(source) & SOURCES_SHARED_CACHE) || hitm > 0);

        one->samples = (double)cells[memory_cell(CELL_MEMORY_SAMPLES, op, source)];
        one->ops = (double)cells[memory_cell(CELL_MEMORY_OPS, op, source)];
        one->share = ratio_of(one->ops, all->ops);
        one->error = error_of(one->share, all->samples / unevenness);
        one->hitm_share =
            tells_hitm ? ratio_of(hitm, one->ops - (double)cells[CELL_LOADS_WITHOUT_HITM + source])
                       : NAN;
        one->latency = op == OP_LOAD && one->samples > 0 ? latency_of(cells + latency_cell(source))
                                                         : no_latency;
        all->cycles += one->latency.cycles;
    }
}

static struct detail_figures detail_of(const struct sampler_figures *figures)
{
    const count_t *cells = figures->cells, *traits = cells + CELL_TRAITS;
    double ops = figures->events - (double)cells[CELL_EVENTS_WITHOUT_DETAIL];
    double memory_ops = sum_of(figures, CELL_MEMORY_OPS, (size_t)OP_COUNT * SOURCE_COUNT);
    double detailed_memory_ops = memory_ops - (double)cells[CELL_MEMORY_OPS_WITHOUT_DETAIL];
    double branches = (double)traits[TRAIT_BRANCH];

    return (struct detail_figures){
        .branch_share = ratio_of(branches, ops),
        .memory_share = ratio_of(detailed_memory_ops, ops),
        .microcode_share = ratio_of((double)traits[TRAIT_MICROCODE], ops),
        .taken_share = ratio_of((double)traits[TRAIT_BRANCH_TAKEN], branches),
        .return_share = ratio_of((double)traits[TRAIT_BRANCH_RETURN], branches),
        .mispredicted_share = ratio_of((double)traits[TRAIT_BRANCH_MISPREDICT], branches),
        .locked_share = ratio_of((double)traits[TRAIT_LOCKED],
                                 memory_ops - (double)cells[CELL_MEMORY_OPS_WITHOUT_LOCKS]),
        .misaligned_share = ratio_of((double)traits[TRAIT_MISALIGNED], detailed_memory_ops),
        .retire_cycles = ratio_of((double)cells[CELL_RETIRE_CYCLES], ops),
    };
}

static double refill_cycles_of(const struct sampler_figures *figures)
{
    const count_t *cells = figures->cells;
    count_t misses = sampler_measures(figures->info, MEASURES_FETCHES)
                         ? cells[CELL_TRAITS + TRAIT_MISS_ITLB_L1]
                         : cells[CELL_DTLB + DTLB_L2_HIT] + cells[CELL_DTLB + DTLB_MISS];

    return cells[CELL_TLB_REFILL_CYCLES]
               ? ratio_of((double)cells[CELL_TLB_REFILL_CYCLES],
                          (double)misses - (double)cells[CELL_TLB_MISSES_WITHOUT_DETAIL])
               : NAN;
}

static bool matches(int wanted, unsigned value)
{
    return wanted == FIGURES_ALL || (unsigned)wanted == value;
}

void sampler_figures_of(struct sampler_figures *figures, const struct sampler_summary *sampler,
                        int node)
{
    count_t *cells = figures->cells;

    memset(figures, 0, sizeof(*figures));
    figures->info = &sampler->info;
    figures->withheld = sampler_summary_withheld(sampler);
    for (uint16_t index = 0; index < sampler->nodes->node_count; index++) {
        const count_t *row = node_counts_row(sampler->nodes, index);

        if (!matches(node, index) || !node_counts_row_is_used(row))
            continue;
        for (size_t cell = 0; cell < CELL_NUMA; cell++)
            cells[cell] += row[cell];
    }
    node_counts_forget(cells, figures->withheld);

    struct dram_loads dram = node_counts_dram(cells);

    figures->samples = (double)cells[CELL_SAMPLES];
    figures->lost = (double)cells[CELL_LOST_SAMPLES];
    figures->lost_share = ratio_of(figures->lost, figures->samples + figures->lost);
    figures->events = sum_of(figures, CELL_EVENTS, MODE_COUNT);
    figures->kernel_share = ratio_of((double)cells[CELL_EVENTS + MODE_KERNEL], figures->events);
    figures->dram_loads = dram.loads;
    figures->remote_dram_share = ratio_of(dram.remote_loads, dram.loads);
    figures->dram_latency_cycles = ratio_of(dram.cycles, dram.timed_loads);
    figures->hitm_loads = sampler_measures(figures->info, MEASURES_HITM)
                              ? sum_of(figures, CELL_HITM, SOURCE_COUNT)
                              : NAN;
    figures->tlb_refill_cycles = refill_cycles_of(figures);
    for (unsigned op = OP_LOAD; op < OP_COUNT; op++)
        sum_up_op(figures, op, sampled_time_unevenness(&sampler->time));
    figures->detail = detail_of(figures);
    figures->fetch_latency = latency_of(cells + CELL_FETCH_LATENCY);
}

struct numa_figures numa_figures_of(const struct sampler_summary *sampler, int cpu_node,
                                    int mem_node, int locality)
{
    const struct node_counts *counts = sampler->nodes;
    double sums[NUMA_CELLS] = {0};

    for (uint16_t from = 0; from < counts->node_count; from++)
        for (unsigned to = 0; matches(cpu_node, from) && to < counts->node_count; to++)
            for (unsigned near = 0; matches(mem_node, to) && near < LOCALITY_COUNT; near++)
                for (size_t i = 0; matches(locality, near) && i < NUMA_CELLS; i++)
                    sums[i] += (double)node_counts_row(counts, from)[numa_cell(to, near) + i];

    return (struct numa_figures){
        sums[NUMA_LOADS],
        sampler_measures(&sampler->info, MEASURES_LATENCY)
            ? ratio_of(sums[NUMA_CYCLES], sums[NUMA_LOADS] - sums[NUMA_LOADS_WITHOUT_LATENCY])
            : NAN};
}
