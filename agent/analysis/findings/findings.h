/* The causes of slow memory, each with its evidence, its worth and its fix. */
#pragma once

#include "agent/analysis/findings/examination.h"
#include "agent/base/json.h"

struct findings_query {
    struct diff_side side;                  /* its summary is of everyone */
    const struct summary *earlier;          /* the same, of this host at another time; or NULL */
    const struct measured_process *process; /* may be NULL */
    bool may_name_code;
};

/* An object with `findings`, and with what was checked, as docs/explain.md describes. Or NULL. */
json_t *findings_of(const struct findings_query *findings_query);
