/* The upper part of `top`, and its findings. */
#pragma once

#include "agent/base/json.h"

/* The agent's latest answers. Each may be NULL. */
struct overview {
    json_t *status, *figures, *timeline, *findings;
    char trouble[256]; /* why it does not answer, or "" */
    int64_t minute_ns; /* the start of the minute that is shown, or 0 for now */
    bool samples_itself;
};

void overview_draw_heading(const struct overview *overview);
/* Row 0 is all nodes. */
void overview_draw_nodes(const struct overview *overview, size_t chosen);
/* From that line of their text on. Gives the number of lines. */
size_t overview_draw_findings(const struct overview *overview, size_t first_line);

size_t overview_row_count(const struct overview *overview);
/* ANY_NODE for row 0. */
int32_t overview_node_of_row(const struct overview *overview, size_t row);
void overview_free(struct overview *overview);
