/* The figures by which two times are compared, each with what its error rests on. */
#pragma once

#include "agent/analysis/statistics.h"
#include "agent/model/summary.h"

enum load_figure {
    LOAD_CYCLES_PER_KOP,
    DRAM_LATENCY_CYCLES,
    REMOTE_DRAM_SHARE,
    HITM_SHARE,
    DTLB_MISS_SHARE,
    LOAD_FIGURE_COUNT
};

extern const char *const load_figure_names[LOAD_FIGURE_COUNT];

struct load_estimates {
    double ops, samples; /* of the selected groups, or of the selected nodes */
    struct estimate figures[LOAD_FIGURE_COUNT]; /* one that was not measured has no whole */
};

/* The selection must name its sampler. False if there is no memory. */
bool load_estimates_of(struct load_estimates *estimates, const struct summary *summary,
                       const struct selection *selection);

/* Some samples' weight, and the sum of their weights' squares, for each 1,000 of those ops. */
struct estimate estimate_per_kop(const struct load_estimates *estimates, double weight,
                                 double squares);
