#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/json.h"

/* docs/attribution.md describes it. NULL if there is no memory. */
json_t *ranking_json(const struct summary *summary, const struct rank_query *query);
