#include "agent/collect/groups/group_costs.h"

#include <math.h>

#include "agent/model/summary.h"

#define RECENT_FADE_NS (30.0 * NS_PER_SECOND)
/* So that a job that runs every few minutes keeps its place between its runs. */
#define PEAK_FADE_NS (1800.0 * NS_PER_SECOND)
#define MEASURE_STAYS_NS (60 * NS_PER_SECOND)
#define LEAST_SAMPLES 10

bool groups_measure_by(struct groups *groups, size_t sampler, const struct sampler_info *info)
{
    if (!groups->measure.merit || sampler != groups->measure.sampler) {
        if (sampler_merit(info) <= groups->measure.merit &&
            groups->now_ns - groups->measure.sampled_ns < MEASURE_STAYS_NS)
            return false;
        /* Each group keeps its place until it has had the time to show its cost again. */
        for (size_t i = 0; i < groups->count; i++) {
            groups->list[i]->cost = (struct group_cost){0};
            groups->list[i]->exported_ns = groups->now_ns;
        }
    }
    groups->measure.sampler = sampler;
    groups->measure.merit = sampler_merit(info);
    groups->measure.sampled_ns = groups->now_ns;
    return true;
}

void group_cost_add(struct group_cost *sum, const struct group_cost *part)
{
    sum->recent += part->recent;
    sum->samples += part->samples;
    sum->peak = fmax(sum->peak, sum->recent);
}

void group_cost_charge(struct group_cost *cost, const struct group_counts *counts,
                       const struct sampler_info *info)
{
    const count_t *cells = counts->cells;
    struct group_cost part = {group_counts_weight(counts, info), (double)cells[GROUP_SAMPLES], 0};

    /* Only the samples of timed loads weigh anything then. */
    if (cells[GROUP_EVENTS] && (info->measures & BIT(MEASURES_LATENCY)))
        part.samples *=
            (double)cells_sum(cells + GROUP_LOADS, SERVED_BY_COUNT) / (double)cells[GROUP_EVENTS];
    group_cost_add(cost, &part);
}

void groups_fade_costs(struct groups *groups, int64_t elapsed_ns)
{
    double recent = exp(-(double)elapsed_ns / RECENT_FADE_NS),
           peak = exp(-(double)elapsed_ns / PEAK_FADE_NS);

    for (size_t i = 0; i < groups->count; i++) {
        struct group_cost *cost = &groups->list[i]->cost;

        cost->recent *= recent;
        cost->samples *= recent;
        cost->peak *= peak;
    }
}

double group_cost_at_least(const struct group_cost *cost)
{
    return cost->samples < LEAST_SAMPLES ? 0 : cost->recent * (1 - 2 / sqrt(cost->samples));
}
