#include "agent/analysis/group_ranks.h"

#include <math.h>

/* Counts do not say how latencies vary, so they are taken to vary as much as their mean. */
#define UNEVENNESS 2

static bool add_part(struct topk *table, const struct topk_key *key, struct topk_part part,
                     double period)
{
    part.samples = (uint64_t)fmin(round(part.ops / period), 0x1p63);
    part.squares = part.samples ? UNEVENNESS * part.weight * part.weight / (double)part.samples : 0;
    return part.ops <= 0 || topk_add(table, key, &part, part.weight);
}

static bool add_parts(struct topk *table, const struct topk_key *key, const count_t *cells,
                      const struct sampler_info *info)
{
    static const uint8_t sources[SERVED_BY_COUNT] = {[SERVED_BY_LOCAL_DRAM] = SOURCE_LOCAL_DRAM,
                                                     [SERVED_BY_REMOTE_DRAM] = SOURCE_REMOTE_DRAM,
                                                     [SERVED_BY_CXL] = SOURCE_CXL};
    struct topk_part part = {ID_UNKNOWN, ID_UNKNOWN, SOURCE_UNKNOWN,
                             .hitm =
                                 info->measures & BIT(MEASURES_HITM) ? HITM_NO : HITM_UNMEASURED};
    double period = fmax(1, (double)cells[GROUP_EVENTS] / fmax(1, (double)cells[GROUP_SAMPLES]));
    double cache_loads = (double)cells[GROUP_LOADS + SERVED_BY_CACHE];
    double hitm = fmin((double)cells[GROUP_HITM], cache_loads);
    double hitm_cycles =
        hitm > 0 ? floor((double)cells[GROUP_CYCLES + SERVED_BY_CACHE] * (hitm / cache_loads)) : 0;
    bool is_whole = true;

    if (!(info->measures & BIT(MEASURES_LATENCY))) {
        part.ops = part.weight = (double)cells[GROUP_EVENTS];
        return add_part(table, key, part, period);
    }
    for (unsigned served = 0; is_whole && served < SERVED_BY_COUNT; served++) {
        part.source = sources[served];
        part.ops = (double)cells[GROUP_LOADS + served] - (served == SERVED_BY_CACHE ? hitm : 0);
        part.weight =
            (double)cells[GROUP_CYCLES + served] - (served == SERVED_BY_CACHE ? hitm_cycles : 0);
        is_whole = add_part(table, key, part, period);
    }
    part = (struct topk_part){ID_UNKNOWN, ID_UNKNOWN,  SOURCE_UNKNOWN,
                              HITM_YES,   .ops = hitm, .weight = hitm_cycles};
    return is_whole && add_part(table, key, part, period);
}

bool group_ranks_from_counts(struct summary *summary)
{
    for (size_t i = 0; i < summary->sampler_count; i++) {
        struct sampler_summary *sampler = &summary->samplers[i];

        for (size_t group = 0; group < sampler->group_count; group++) {
            double weight = group_counts_weight(&sampler->groups[group], &sampler->info);
            char title[GROUP_TITLE_SIZE];
            struct topk_key key = {0};

            sampler->rankings.total += weight;
            if (weight > 0 &&
                !(name_table_add(&summary->names, summary->groups[group]->label,
                                 &key.names[KEY_GROUP]) &&
                  name_table_add(&summary->names, group_name_title(summary->groups[group], title),
                                 &key.names[KEY_TITLE]) &&
                  add_parts(&sampler->rankings.tables[RANK_GROUPS], &key,
                            sampler->groups[group].cells, &sampler->info)))
                return false;
        }
    }
    return true;
}
