/* A summary as JSON. docs/recordings.md describes it. */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/json.h"
#include "agent/render/metrics/metrics.h"

/* Takes over `object`, and adds its `samplers` and `metrics`. NULL if there is no memory. */
json_t *summary_add_json(json_t *object, const struct metrics_input *input);
/* The answer of /v1/summary, for a summary that has been selected. NULL if there is no memory. */
json_t *summary_json(const struct summary *summary, const struct rank_query *query);
/* Only what that says of itself. */
json_t *summary_provenance(const struct summary *summary, const struct rank_query *query);
