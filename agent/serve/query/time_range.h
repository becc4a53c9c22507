/* The times of a question, as people write them. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/selection.h"

struct time_bound {
    enum {
        BOUND_UNSET,
        BOUND_WALL,
        BOUND_AGE,   /* a wall time too, but another host must use its own clock for it */
        BOUND_OFFSET /* from the beginning of the source */
    } kind;
    int64_t ns;
};

struct time_range {
    struct time_bound start, end;
    int64_t now_wall_ns;
    char doubt[256]; /* why a local time is not one moment, or "". The range is then empty */
};

/* Each text may be NULL. False, and why, if one is no time or they do not go together. */
bool time_range_parse(struct time_range *range, const char *start, const char *end, const char *at,
                      int64_t now_wall_ns, struct buffer *problem);

bool time_range_has_offset(const struct time_range *range);
/* Sets the selection's times. Those not given are the last five minutes of a live source, or all.
 */
void time_range_select(const struct time_range *range, int64_t beginning_ns, bool is_live,
                       struct selection *selection);
