#include "agent/analysis/group_ranks.h"

#include <math.h>

static bool add_parts(struct topk *table, const struct topk_key *key, const count_t *cells,
                      const struct sampler_info *info)
{
    static const uint8_t sources[SERVED_BY_COUNT] = {[SERVED_BY_LOCAL_DRAM] = SOURCE_LOCAL_DRAM,
                                                     [SERVED_BY_REMOTE_DRAM] = SOURCE_REMOTE_DRAM,
                                                     [SERVED_BY_CXL] = SOURCE_CXL};
    struct topk_part part = {ID_UNKNOWN, ID_UNKNOWN, SOURCE_UNKNOWN,
                             info->measures & BIT(MEASURES_HITM) ? HITM_NO : HITM_UNMEASURED,
                             .samples = count_narrow(cells[GROUP_SAMPLES])};
    double hitm = fmin((double)cells[GROUP_HITM], (double)cells[GROUP_LOADS + SERVED_BY_CACHE]);
    bool is_whole = true;

    if (!(info->measures & BIT(MEASURES_LATENCY))) {
        part.ops = part.weight = (double)cells[GROUP_EVENTS];
        return topk_add(table, key, &part, part.weight);
    }
    for (unsigned served = 0; is_whole && served < SERVED_BY_COUNT; served++) {
        if (!cells[GROUP_LOADS + served])
            continue;
        part.source = sources[served];
        part.ops = (double)cells[GROUP_LOADS + served] - (served == SERVED_BY_CACHE ? hitm : 0);
        part.weight = (double)cells[GROUP_CYCLES + served];
        is_whole = topk_add(table, key, &part, part.weight);
        part.samples = 0;
    }
    part = (struct topk_part){ID_UNKNOWN, ID_UNKNOWN, SOURCE_UNKNOWN, HITM_YES, .ops = hitm};
    return is_whole && (hitm <= 0 || topk_add(table, key, &part, 0));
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
