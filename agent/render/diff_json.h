/* A comparison as JSON. docs/explain.md describes it. Each is NULL if there is no memory. */
#pragma once

#include "agent/analysis/diff.h"
#include "agent/base/json.h"

json_t *diff_json(const struct diff *diff, const struct diff_side sides[SIDE_COUNT], bool has_rows);
/* What `explain` says before its findings. */
json_t *verdict_json(const struct diff *diff, const struct diff_side sides[SIDE_COUNT],
                     bool has_baseline);
