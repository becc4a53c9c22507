/* Ranges of addresses, each with a name or some other value. They may lie within each other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
    uint64_t start, end;
};

#define SPAN_ALL ((struct span){0, UINT64_MAX})

struct range {
    uint64_t start, end;
    const void *value; /* not owned */
};

/* A zeroed one is empty. */
struct range_table {
    struct range *ranges;
    size_t count;
    bool is_cut; /* some found no room */
};

/* An empty range is left out. False once there is no room. */
bool range_table_add(struct range_table *table, uint64_t start, uint64_t end, const void *value);
/* Call one of them after the last is added. Of equal ranges, the later value or best name wins. */
void range_table_sort(struct range_table *table);
void range_table_sort_names(struct range_table *table);

/* The innermost that holds the address, or NULL. Narrows `span` to where the answer is the same. */
const struct range *range_table_find(const struct range_table *table, uint64_t address,
                                     struct span *span);
void range_table_free(struct range_table *table);

void span_narrow(struct span *span, uint64_t start, uint64_t end);
