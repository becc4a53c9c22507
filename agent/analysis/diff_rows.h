/* Matches the rows of two rankings by their names. */
#pragma once

#include "agent/analysis/diff.h"

/* One side, made ready. */
struct prepared_side {
    struct diff_side side;
    struct selection selection; /* with the sampler */
    struct load_estimates whole, slices[SLICE_LIMIT];
    size_t slice_count; /* 0 unless the spread counts */
};

/* Fills in `matches`, with the change of each. False if there is no memory. */
bool diff_match_rows(struct diff *diff, const struct prepared_side sides[SIDE_COUNT]);
