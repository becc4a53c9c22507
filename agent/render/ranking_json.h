#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/json.h"

/* docs/attribution.md describes it. NULL if there is no memory. */
json_t *ranking_json(const struct summary *summary, const struct rank_query *query);

/* Parts of a row. A name may be NULL, and so may the callers. */
json_t *ranking_names_json(const char *const names[KEY_NAME_COUNT]);
json_t *ranking_stack_json(const char *symbol, const char *callers);
