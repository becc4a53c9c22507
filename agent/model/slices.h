/* The time of a summary in equal parts, which show how much its figures vary by themselves. */
#pragma once

#include "agent/model/summary.h"

#define SLICE_LIMIT 12
/* Five minutes, less a window or two. The spread of a shorter time does not count. */
#define SLICES_FROM_NS ((uint64_t)295 * NS_PER_SECOND)

/* A zeroed one is empty. The oldest comes first, and one that falls in a gap holds nothing. */
struct slices {
    size_t count;
    struct summary items[SLICE_LIMIT];
};

/* What a slice holds of a selection. */
static inline struct selection selection_for_slices(const struct selection *whole)
{
    struct selection selection = *whole;

    if (whole->is_detail_optional)
        selection.tables &= BIT(RANK_GROUPS) | BIT(RANK_PROCESSES);
    return selection;
}

static inline void slices_free(struct slices *slices)
{
    while (slices->count)
        summary_free(&slices->items[--slices->count]);
}
