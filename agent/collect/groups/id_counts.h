/* One sampler's counts for each cgroup id, in the open window. Counting allocates nothing. */
#pragma once

#include "agent/model/group_counts.h"

/* The ids that can be told apart in one window. Only the pages in use take memory. */
#define ID_COUNTS_LIMIT 4096

struct id_counts {
    struct group_counts overflow;
    size_t count;
    uint16_t slots[2 * ID_COUNTS_LIMIT]; /* a row's index plus 1, or 0 */
    uint64_t ids[ID_COUNTS_LIMIT];
    struct group_counts rows[ID_COUNTS_LIMIT];
};

void id_counts_take(struct id_counts *counts, const struct sample *samples, size_t count);
void id_counts_clear(struct id_counts *counts);
