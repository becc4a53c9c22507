#include "agent/model/group_counts.h"

void group_counts_add(struct group_counts *sum, const struct group_counts *part)
{
    for (size_t cell = 0; cell < GROUP_CELLS; cell++)
        sum->cells[cell] += part->cells[cell];
}

double group_counts_weight(const struct group_counts *counts, const struct sampler_info *info)
{
    if (!(info->measures & BIT(MEASURES_LATENCY)))
        return (double)counts->cells[GROUP_EVENTS];
    return (double)cells_sum(counts->cells + GROUP_CYCLES, SERVED_BY_COUNT);
}
