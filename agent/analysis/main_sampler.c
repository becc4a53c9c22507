#include "agent/analysis/main_sampler.h"

static bool has_samples(const struct sampler_summary *sampler)
{
    for (uint16_t node = 0; node < sampler->nodes->node_count; node++)
        if (node_counts_row(sampler->nodes, node)[CELL_SAMPLES])
            return true;
    return sampler->time.samples > 0;
}

/* After a selection, its total is still that of the whole host. */
static bool has_rows(const struct sampler_summary *sampler)
{
    return sampler->rankings.tables[RANK_GROUPS].count ||
           sampler->rankings.tables[RANK_PROCESSES].count;
}

/* `a` comes after `b`. Between equals, the newer is what a reload has put in the other's place. */
static bool is_better(const struct sampler_summary *a, const struct sampler_summary *b)
{
    if (sampler_merit(&a->info) != sampler_merit(&b->info))
        return sampler_merit(&a->info) > sampler_merit(&b->info);
    if (has_rows(a) != has_rows(b))
        return has_rows(a);
    if ((a->rankings.total > 0) != (b->rankings.total > 0))
        return a->rankings.total > 0;
    if (has_samples(a) != has_samples(b))
        return has_samples(a);
    if (a->end_wall_ns != b->end_wall_ns)
        return a->end_wall_ns > b->end_wall_ns;
    /* Rankings list their samplers in the order in which they began, and windows as configured. */
    return a->rankings.total > 0;
}

const struct sampler_summary *main_sampler(const struct summary *summary)
{
    const struct sampler_summary *best = NULL;

    for (size_t i = 0; i < summary->sampler_count; i++) {
        const struct sampler_summary *sampler = &summary->samplers[i];
        bool has_run = sampler->end_wall_ns || !summary->end_wall_ns;

        if (has_run && sampler_merit(&sampler->info) > MERIT_FETCHES &&
            (!best || is_better(sampler, best)))
            best = sampler;
    }
    return best;
}
