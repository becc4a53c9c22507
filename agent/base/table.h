/* The one printer of tables. Rows come one at a time, so each column has a least width. */
#pragma once

#include "agent/base/buffer.h"
#include "collectors/base/macros.h"

struct column {
    const char *heading;
    int width; /* negative for text that starts at the left */
};

struct table {
    const struct column *columns;
    size_t column_count;
    const char *start, *separator, *end; /* of each row; NULL for "", " " and a newline */
};

/* The first two members of a table. */
#define COLUMNS(...)                                                                               \
    (const struct column[]){__VA_ARGS__},                                                          \
        sizeof((const struct column[]){__VA_ARGS__}) / sizeof(struct column)

/* Each cell is made printable. Those past the last column are laid out as it is. */
void table_add_row(struct buffer *out, const struct table *table, const char *const *cells,
                   size_t count);
#define TABLE_ROW(out, table, ...)                                                                 \
    table_add_row(out, table, (const char *const[]){__VA_ARGS__},                                  \
                  sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))

/* Those of the first `count` columns. */
void table_add_headings(struct buffer *out, const struct table *table, size_t count);
