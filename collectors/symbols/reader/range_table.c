#include "collectors/symbols/reader/range_table.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

/* Past so many that have ended, an outer range is not looked for. */
#define MAX_NESTED 16
#define MAX_COMPARED_BYTES 256

bool range_table_add(struct range_table *table, uint64_t start, uint64_t end, const void *value)
{
    struct range *range = start < end ? ARRAY_APPEND(table->ranges, table->count) : NULL;

    if (range)
        *range = (struct range){start, end, value};
    table->is_cut |= start < end && !range;
    return !table->is_cut;
}

static int by_place(const struct range *a, const struct range *b)
{
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end < b->end) - (a->end > b->end);
}

static int by_value(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    int order = by_place(a, b);

    return order ? order
                 : ((uintptr_t)a->value > (uintptr_t)b->value) -
                       ((uintptr_t)a->value < (uintptr_t)b->value);
}

/* Of several names for one function, people write the one with the fewest marks and letters. */
static size_t oddness(const char *name)
{
    size_t length = strnlen(name, MAX_COMPARED_BYTES), marks = 0;

    while (marks < length && name[marks] == '_')
        marks++;
    return marks * MAX_COMPARED_BYTES + length;
}

static int by_name(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    int order = by_place(a, b);

    if (!order)
        order = (int)oddness(b->value) - (int)oddness(a->value);
    return order ? order : strncmp(b->value, a->value, MAX_COMPARED_BYTES);
}

void range_table_sort(struct range_table *table)
{
    if (table->count)
        qsort(table->ranges, table->count, sizeof(*table->ranges), by_value);
}

void range_table_sort_names(struct range_table *table)
{
    if (table->count)
        qsort(table->ranges, table->count, sizeof(*table->ranges), by_name);
}

void span_narrow(struct span *span, uint64_t start, uint64_t end)
{
    span->start = start > span->start ? start : span->start;
    span->end = end < span->end ? end : span->end;
}

const struct range *range_table_find(const struct range_table *table, uint64_t address,
                                     struct span *span)
{
    size_t next = 0;

    for (size_t high = table->count; next < high;) {
        size_t middle = (next + high) / 2;

        if (table->ranges[middle].start <= address)
            next = middle + 1;
        else
            high = middle;
    }
    span_narrow(span, 0, next < table->count ? table->ranges[next].start : UINT64_MAX);
    for (size_t i = next; i-- && next - i <= MAX_NESTED;) {
        const struct range *range = &table->ranges[i];

        if (address < range->end) {
            span_narrow(span, range->start, range->end);
            return range;
        }
        span_narrow(span, range->end, UINT64_MAX);
    }
    return NULL;
}

void range_table_free(struct range_table *table)
{
    free(table->ranges);
    *table = (struct range_table){0};
}
