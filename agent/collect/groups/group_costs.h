/* What each group has lately cost, which decides who has a series. */
#pragma once

#include "agent/collect/groups/groups.h"

/* Call it for a sampler that has samples in this window. True if costs are measured by it. */
bool groups_measure_by(struct groups *groups, size_t sampler, const struct sampler_info *info);

void group_cost_charge(struct group_cost *cost, const struct group_counts *counts,
                       const struct sampler_info *info);
void group_cost_add(struct group_cost *sum, const struct group_cost *part);
void groups_fade_costs(struct groups *groups, int64_t elapsed_ns);
/* The least that its recent cost can well be, given the sampling error. */
double group_cost_at_least(const struct group_cost *cost);
