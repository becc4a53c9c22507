/* What the page and `top` draw, apart from rankings. docs/page.md describes it. Each may be NULL.
 */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/json.h"

/* The figures of each node, of all, and of the counters. */
json_t *overview_json(const struct summary *summary, const struct rank_query *query);
/* One summary as a point of a timeline. */
json_t *timeline_point_json(const struct summary *summary, const struct selection *selection);
