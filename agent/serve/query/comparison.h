/* The answers of `diff` and `explain`, once both sides have been gathered. */
#pragma once

#include "agent/analysis/findings/findings.h"
#include "agent/serve/query/baseline.h"

/* One side. A zeroed one has nothing. */
struct gathered {
    struct question question;
    struct summary summary;
    struct slices slices;
    bool is_there; /* it was asked for, whether anything matched or not */
};

void gathered_free(struct gathered *side);

struct comparison {
    struct gathered *before, *after;
    bool is_of_one_source;
    bool is_baseline_given; /* so it is an error if nothing matches it */
    bool may_name_code;
    const struct measured_process *process; /* may be NULL */

    /* The results. */
    bool has_no_answer;  /* its warnings say why */
    double certain_rise; /* as from diff_certain_rise() */
};

/* Each is NULL if there is no memory. */
json_t *comparison_diff(struct comparison *comparison);
json_t *comparison_explain(struct comparison *comparison);
