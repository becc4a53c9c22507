/* Which field of a stream's window holds which cell of a node counts. */
#pragma once

#include <stddef.h>

struct window_field {
    size_t offset; /* of a uint64_t in the message */
    size_t cell;
};

struct window_fields {
    const struct window_field *fields;
    size_t count;
};

extern const struct window_fields node_window_fields;
/* For SourceCounts. Add the source to each cell. */
extern const struct window_fields source_counts_fields;
