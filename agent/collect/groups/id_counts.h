/* One sampler's counts for each cgroup id, in the open window. Counting allocates nothing. */
#pragma once

#include "agent/model/histogram.h"
#include "collectors/api/sample.h"

/* The ids that can be told apart in one window. Only the pages in use take memory. */
#define ID_COUNTS_LIMIT 4096

enum served_by {
    SERVED_BY_CACHE,
    SERVED_BY_LOCAL_DRAM,
    SERVED_BY_REMOTE_DRAM,
    SERVED_BY_CXL,
    SERVED_BY_OTHER,
    SERVED_BY_COUNT
};

enum group_cell {
    GROUP_SAMPLES,
    GROUP_EVENTS,
    GROUP_HITM,
    GROUP_LOADS,                                  /* [served_by] */
    GROUP_CYCLES = GROUP_LOADS + SERVED_BY_COUNT, /* [served_by] */
    GROUP_CELLS = GROUP_CYCLES + SERVED_BY_COUNT
};

struct group_counts {
    count_t cells[GROUP_CELLS];
};

struct id_counts {
    struct group_counts overflow;
    size_t count;
    uint16_t slots[2 * ID_COUNTS_LIMIT]; /* a row's index plus 1, or 0 */
    uint64_t ids[ID_COUNTS_LIMIT];
    struct group_counts rows[ID_COUNTS_LIMIT];
};

void id_counts_take(struct id_counts *counts, const struct sample *samples, size_t count);
void id_counts_clear(struct id_counts *counts);

void group_counts_add(struct group_counts *sum, const struct group_counts *part);
enum served_by served_by_of(enum memory_source source);
