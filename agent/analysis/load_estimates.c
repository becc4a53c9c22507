#include "agent/analysis/load_estimates.h"

#include <math.h>

#include "agent/analysis/ranking.h"
#include "agent/analysis/sampler_figures.h"

const char *const load_figure_names[LOAD_FIGURE_COUNT] = {
    [LOAD_CYCLES_PER_KOP] = "load_cycles_per_kop",
    [DRAM_LATENCY_CYCLES] = "dram_latency_cycles",
    [REMOTE_DRAM_SHARE] = "remote_dram_share",
    [HITM_SHARE] = "hitm_share",
    [DTLB_MISS_SHARE] = "dtlb_miss_share"};

/* Of the loads that have a latency. */
struct loads {
    struct topk_part all, dram;
    double remote, hitm, tlb_lookups, tlb_misses;
    bool lacks_hitm;
};

static void add_loads(struct loads *loads, const struct topk_part *part)
{
    topk_part_add(&loads->all, part);
    if (BIT(part->source) & SOURCES_DRAM)
        topk_part_add(&loads->dram, part);
    loads->remote += part->source == SOURCE_REMOTE_DRAM ? part->ops : 0;
    loads->hitm += part->hitm == HITM_YES ? part->ops : 0;
    loads->lacks_hitm |= part->hitm == HITM_UNMEASURED;
}

/* The spread within a bucket is under 3%, so the spread between buckets stands for all of it. */
static double mean_square(const count_t *histogram)
{
    double count = (double)histogram_count(histogram), sum = 0, squares = 0;

    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        sum += (double)histogram[HISTOGRAM_FIRST + i] * histogram_edges[i];
        squares += (double)histogram[HISTOGRAM_FIRST + i] * histogram_edges[i] * histogram_edges[i];
    }
    return sum > 0 ? pow((double)histogram[HISTOGRAM_SUM] / sum, 2) * squares / count : 0;
}

static void count_nodes(struct load_estimates *estimates, struct loads *loads,
                        const struct summary *summary, const struct sampler_summary *sampler,
                        int32_t cpu_node)
{
    struct sampler_figures figures;

    sampler_figures_of(&figures, sampler,
                       cpu_node == ANY_NODE || !summary->topology
                           ? FIGURES_ALL
                           : topology_find_node(summary->topology, cpu_node));
    estimates->ops = figures.events;
    estimates->samples = figures.samples;

    double period =
        ratio_of(figures.events, figures.samples) * sampled_time_unevenness(&sampler->time);

    for (uint8_t source = 0; source < SOURCE_COUNT && period > 0; source++) {
        const count_t *histogram = figures.cells + latency_cell(source);
        double count = (double)histogram_count(histogram);

        add_loads(loads, &(struct topk_part){.source = source,
                                             .ops = count,
                                             .weight = (double)histogram[HISTOGRAM_SUM],
                                             .squares = period * count * mean_square(histogram)});
        loads->lacks_hitm |= figures.cells[CELL_LOADS_WITHOUT_HITM + source] > 0;
    }
    loads->hitm = fmin(figures.hitm_loads, loads->all.ops);
    loads->tlb_lookups = (double)cells_sum(figures.cells + CELL_DTLB + DTLB_L1_HIT, DTLB_COUNT - 1);
    loads->tlb_misses = (double)figures.cells[CELL_DTLB + DTLB_MISS];
}

static struct group_counts count_groups(const struct summary *summary,
                                        const struct sampler_summary *sampler,
                                        const struct selection *selection)
{
    struct group_counts sum = {0};
    char title[GROUP_TITLE_SIZE];

    for (size_t i = 0; i < sampler->group_count; i++)
        if (selection_has_group(selection, summary->groups[i]->label,
                                group_name_title(summary->groups[i], title)))
            group_counts_add(&sum, &sampler->groups[i]);
    return sum;
}

static bool count_rows(struct loads *loads, const struct summary *summary,
                       const struct selection *selection)
{
    struct ranking ranking;
    bool is_whole = ranking_of(&ranking, summary, selection, rank_table_of_tenants(selection));

    for (size_t row = 0; is_whole && row < ranking.rows->count; row++)
        for (size_t i = 0; i < ranking.rows->rows[row].parts.count; i++)
            add_loads(loads, &ranking.rows->rows[row].parts.slots[i]);
    ranking_free(&ranking);
    return is_whole;
}

/* Rows miss what attribution had no room for, and run ahead of the open window. Counts do neither.
 */
static void scale_to(struct topk_part *rows, count_t ops, count_t weight)
{
    rows->squares *= rows->weight > 0 ? (double)weight / rows->weight : 0;
    rows->ops = (double)ops;
    rows->weight = (double)weight;
}

static void correct_by_counts(struct loads *loads, const count_t *cells)
{
    scale_to(&loads->all, cells_sum(cells + GROUP_LOADS, SERVED_BY_COUNT),
             cells_sum(cells + GROUP_CYCLES, SERVED_BY_COUNT));
    scale_to(&loads->dram, cells_sum(cells + GROUP_LOADS + SERVED_BY_LOCAL_DRAM, 2),
             cells_sum(cells + GROUP_CYCLES + SERVED_BY_LOCAL_DRAM, 2));
    loads->remote = (double)cells[GROUP_LOADS + SERVED_BY_REMOTE_DRAM];
    loads->hitm = fmin((double)cells[GROUP_HITM], loads->all.ops);
    loads->tlb_lookups = (double)cells[GROUP_TLB_LOOKUPS];
    loads->tlb_misses = (double)cells[GROUP_TLB_MISSES];
}

static struct estimate mean_of(double weight, double squares, double whole, double samples)
{
    return (struct estimate){weight, whole, samples,
                             .residual =
                                 samples > 0 ? fmax(0, squares - weight * weight / samples) : 0};
}

/* With Agresti and Coull's share, a share of 0 has an error too. */
static struct estimate share_of(double part, double whole, double period)
{
    double share = (part + 2 * period) / (whole + 4 * period);

    return (struct estimate){part, whole, whole / period,
                             .residual = whole * period * share * (1 - share)};
}

struct estimate estimate_per_kop(const struct load_estimates *estimates, double weight,
                                 double squares)
{
    return mean_of(weight, squares, estimates->ops / 1000, estimates->samples);
}

static void work_out(struct load_estimates *estimates, const struct loads *loads,
                     const struct sampler_summary *sampler)
{
    struct estimate *figures = estimates->figures;

    estimates->samples /= sampled_time_unevenness(&sampler->time);

    double period = ratio_of(estimates->ops, estimates->samples);

    if (!(period > 0))
        return;
    if (sampler_measures(&sampler->info, MEASURES_DTLB) &&
        !(sampler_summary_withheld(sampler) & BIT(FACT_DTLB)))
        figures[DTLB_MISS_SHARE] = share_of(loads->tlb_misses, loads->tlb_lookups, period);
    if (!sampler_measures(&sampler->info, MEASURES_LATENCY))
        return;
    figures[LOAD_CYCLES_PER_KOP] =
        estimate_per_kop(estimates, loads->all.weight, loads->all.squares);
    figures[DRAM_LATENCY_CYCLES] =
        mean_of(loads->dram.weight, loads->dram.squares, loads->dram.ops, loads->dram.ops / period);
    figures[REMOTE_DRAM_SHARE] = share_of(loads->remote, loads->dram.ops, period);
    if (sampler_measures(&sampler->info, MEASURES_HITM) && !loads->lacks_hitm)
        figures[HITM_SHARE] = share_of(loads->hitm, loads->all.ops, period);
}

bool load_estimates_of(struct load_estimates *estimates, const struct summary *summary,
                       const struct selection *selection)
{
    const struct sampler_summary *sampler = summary_find_sampler(summary, selection->sampler);
    struct loads loads = {0};

    *estimates = (struct load_estimates){0};
    if (!sampler)
        return true;
    count_nodes(estimates, &loads, summary, sampler, selection->cpu_node);
    if (selection_picks_tenants(selection)) {
        loads = (struct loads){0};
        if (!count_rows(&loads, summary, selection))
            return false;
    }
    if (selection->group || selection->cgroup) {
        struct group_counts counts = count_groups(summary, sampler, selection);

        estimates->ops = (double)counts.cells[GROUP_EVENTS];
        estimates->samples = (double)counts.cells[GROUP_SAMPLES];
        if (!selection_picks_processes(selection) && selection->cpu_node == ANY_NODE)
            correct_by_counts(&loads, counts.cells);
    }
    work_out(estimates, &loads, sampler);
    return true;
}
