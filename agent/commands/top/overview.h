/* The parts of `top` that come from the stream. */
#pragma once

#include "agent/base/json.h"
#include "agent/commands/top/recent.h"

/* `status` is that of /v1/status, or NULL. `trouble` is "" while the stream flows. */
void overview_draw_heading(const struct recent *recent, const json_t *status, const char *trouble);
/* Row 0 is all nodes. */
void overview_draw_nodes(const struct recent *recent, size_t chosen);

size_t overview_row_count(const struct recent *recent);
/* ANY_NODE for row 0. */
int32_t overview_node_of_row(const struct recent *recent, size_t row);
