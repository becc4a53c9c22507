#include "agent/analysis/sampler_figures.h"

#include <math.h>
#include <string.h>

double summary_ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

double summary_sum(const struct summary *summary, size_t first, size_t count)
{
    count_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += summary->cells[first + i];
    return (double)sum;
}

static struct latency_summary latency_of(const count_t *histogram)
{
    double cycles = (double)histogram[HISTOGRAM_SUM];

    return (struct latency_summary){summary_ratio(cycles, (double)histogram_count(histogram)),
                                    histogram_quantile(histogram, 0.5),
                                    histogram_quantile(histogram, 0.99), cycles};
}

/* Agresti and Coull's interval, which stays honest for a handful of samples. */
static double error_of(double share, double samples)
{
    double adjusted = (share * samples + 2) / (samples + 4);

    return 1.96 * sqrt(adjusted * (1 - adjusted) / (samples + 4));
}

static void sum_up_op(struct summary *summary, enum memory_op op)
{
    static const struct latency_summary no_latency = {NAN, NAN, NAN, 0};
    struct op_summary *all = &summary->by_op[op];

    all->samples = summary_sum(summary, memory_cell(CELL_MEMORY_SAMPLES, op, 0), SOURCE_COUNT);
    all->ops = summary_sum(summary, memory_cell(CELL_MEMORY_OPS, op, 0), SOURCE_COUNT);
    for (unsigned source = 0; source < SOURCE_COUNT; source++) {
        struct source_summary *one = &all->sources[source];
        double hitm = (double)summary->cells[CELL_HITM + source];
        bool tells_hitm = op == OP_LOAD && summary_has(summary, MEASURES_HITM) &&
                          ((BIT(source) & SOURCES_SHARED_CACHE) || hitm > 0);

        one->samples = (double)summary->cells[memory_cell(CELL_MEMORY_SAMPLES, op, source)];
        one->ops = (double)summary->cells[memory_cell(CELL_MEMORY_OPS, op, source)];
        one->share = summary_ratio(one->ops, all->ops);
        one->error = error_of(one->share, all->samples);
        one->hitm_share = tells_hitm ? summary_ratio(hitm, one->ops) : NAN;
        one->latency =
            op == OP_LOAD ? latency_of(summary->cells + latency_cell(source)) : no_latency;
        all->cycles += one->latency.cycles;
    }
}

void summary_of(struct summary *summary, const struct sampler_totals *sampler)
{
    memset(summary, 0, sizeof(*summary));
    summary->info = &sampler->info;
    for (uint16_t node = 0; node < sampler->node_counts->node_count; node++) {
        const count_t *row = node_counts_row(sampler->node_counts, node);

        if (!node_counts_row_is_used(row))
            continue;
        for (size_t cell = 0; cell < CELL_NUMA; cell++)
            summary->cells[cell] += row[cell];
    }
    for (unsigned op = OP_LOAD; op < OP_COUNT; op++)
        sum_up_op(summary, op);
    summary->fetch_latency = latency_of(summary->cells + CELL_FETCH_LATENCY);
}
