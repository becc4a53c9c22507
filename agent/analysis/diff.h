/* What changed between two times, hosts or groups, and in which rows. */
#pragma once

#include "agent/analysis/load_estimates.h"
#include "agent/analysis/ranking.h"
#include "agent/model/slices.h"

struct diff_side {
    const struct summary *summary;
    const struct slices *slices; /* may be NULL */
    const struct rank_query *query;
};

enum {
    BEFORE,
    AFTER,
    SIDE_COUNT
};

struct diff_row {
    /* Only the names that all it stands for have in common. None has an address in it. */
    char *names[KEY_NAME_COUNT];
    struct topk_part sums[SIDE_COUNT];
    struct measured sides[SIDE_COUNT];
    struct change change;
};

struct diff {
    const struct sampler_summary *samplers[SIDE_COUNT]; /* each may be NULL */
    bool is_refused;                                    /* as the notes say */
    bool counts_spread;
    struct change figures[LOAD_FIGURE_COUNT];
    double visible_share; /* the least change of load cycles for each op that it would have found */
    struct map matches;   /* of struct diff_row */
    struct diff_row **rows; /* the largest change first */
    size_t row_count;
    struct notes notes;
};

/* One that has compared nothing. */
void diff_init(struct diff *diff);
/* With `has_rows`, by the `by` of the queries. False if there is no memory. Free it either way. */
bool diff_of(struct diff *diff, const struct diff_side sides[SIDE_COUNT], bool has_rows);
void diff_free(struct diff *diff);

/* Millions of samples can prove a change that nobody would call one. */
#define LEAST_VERDICT_SHARE 0.02
#define LARGE_RISE 0.25

enum verdict {
    VERDICT_UNKNOWN,
    VERDICT_SAME,
    VERDICT_WORSE,
    VERDICT_BETTER,
    VERDICT_COUNT
};

extern const char *const verdict_names[VERDICT_COUNT];
enum verdict diff_verdict(const struct diff *diff);

/* The share by which load cycles for each op rose, less the margin. NaN if it cannot be told. */
double diff_certain_rise(const struct diff *diff);
