/* One collector's place among the agent's summaries. It may wait for the disk. */
#pragma once

#include "agent/serve/output_context.h"

/* Set the first three in a zeroed one. */
struct summary_cursor {
    const struct output_context *context;
    struct history_page page; /* only what it says of detail counts */
    struct history_place place;

    struct history *history; /* NULL once all that it had has been given */
    bool has_looked;
    uint64_t sealed_count; /* at that time */
};

/* Appends the frames of the next. Returns 0, -ENODATA if there is none yet, or a negative errno. */
int summary_cursor_next(struct summary_cursor *cursor, struct buffer *frames);
void summary_cursor_move(struct summary_cursor *cursor, struct history_place place);
void summary_cursor_free(struct summary_cursor *cursor);
