/*
 * Where the user of `top` stands, from node to group to process to symbol, and the ranking there.
 */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/json.h"
#include "agent/commands/top/screen.h"

enum level {
    LEVEL_NODES,
    LEVEL_GROUPS,
    LEVEL_PROCESSES,
    LEVEL_SYMBOLS,
    LEVEL_COUNT
};

struct drill {
    enum level level;
    bool shows_lines;
    size_t chosen[LEVEL_COUNT];
    int32_t cpu_node;
    json_t *rows[LEVEL_COUNT]; /* the row that was entered at each level above */

    json_t *top;         /* the latest answer, or NULL */
    const char *refusal; /* why there is none */
};

bool drill_lacks_rows_for(const struct drill *drill, enum press press);
/* Returns true if the question has changed. */
bool drill_move(struct drill *drill, enum press press, size_t node_rows);
/* Appends the parameters of /v1/top. `sampler` is that of the figures above the ranking, or "". */
void drill_add_question(const struct drill *drill, const char *sampler, struct buffer *out);
/* Takes over `top`, which may be NULL. */
void drill_take_answer(struct drill *drill, json_t *top, long status);
void drill_draw(const struct drill *drill, const char *when);
void drill_free(struct drill *drill);
