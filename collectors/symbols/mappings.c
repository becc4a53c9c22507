#include "collectors/symbols/mappings.h"

#include <stdlib.h>

#include "collectors/base/array.h"

/* Only a runtime that maps the same pages again and again has more over one address. */
#define MAX_SEARCHED 8192
#define MAX_NEIGHBOURS 256

bool mappings_add(struct mappings *mappings, const struct mapping *mapping)
{
    struct mapping *added = ARRAY_APPEND(mappings->items, mappings->count);

    if (!added)
        return false;
    *added = *mapping;
    added->order = mappings->added++;
    mappings->is_sorted = false;
    return true;
}

static bool is_later(const struct mapping *a, const struct mapping *b)
{
    return a->from_ns != b->from_ns ? a->from_ns > b->from_ns : a->order > b->order;
}

static int by_start(const void *left, const void *right)
{
    const struct mapping *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return is_later(a, b) - is_later(b, a);
}

static void sort(struct mappings *mappings)
{
    uint64_t reach = 0;

    if (mappings->count)
        qsort(mappings->items, mappings->count, sizeof(*mappings->items), by_start);
    for (struct mapping *one = mappings->items; one != mappings->items + mappings->count; one++)
        one->reach = reach = one->end > reach ? one->end : reach;
    mappings->is_sorted = true;
}

/* How many start at or below the address. */
static size_t count_below(struct mappings *mappings, uint64_t address)
{
    if (!mappings->is_sorted && mappings->count)
        sort(mappings);
    return ARRAY_COUNT_UP_TO(mappings->items, mappings->count, start, address);
}

static bool has_begun(const struct mapping *mapping, struct moment moment)
{
    return mapping->from_ns >= moment.since_ns && mapping->from_ns <= moment.at_ns;
}

struct mapping *mappings_find_last(struct mappings *mappings, uint64_t address,
                                   struct moment moment)
{
    struct mapping *found = NULL;
    size_t searched = 0;

    for (size_t i = count_below(mappings, address); i-- && mappings->items[i].reach > address;) {
        struct mapping *one = &mappings->items[i];

        if (++searched > MAX_SEARCHED)
            return found && found->file->is_generated ? found : NULL;
        if (address < one->end && has_begun(one, moment) && (!found || is_later(one, found)))
            found = one;
    }
    return found;
}

struct mapping *mappings_find(struct mappings *mappings, uint64_t address, struct moment moment)
{
    struct mapping *found = mappings_find_last(mappings, address, moment);

    return found && moment.at_ns < found->until_ns ? found : NULL;
}

struct mapping *mappings_find_file(struct mappings *mappings, uint64_t address,
                                   struct moment moment, bool is_above)
{
    size_t below = count_below(mappings, address),
           left = is_above ? mappings->count - below : below;

    for (size_t i = 0; i < left && i < MAX_NEIGHBOURS; i++) {
        struct mapping *one = &mappings->items[is_above ? below + i : below - 1 - i];

        if (one->file->path[0] == '/' && !one->file->is_generated && has_begun(one, moment) &&
            mappings_find(mappings, one->start, moment) == one)
            return one;
    }
    return NULL;
}

void mappings_prune(struct mappings *mappings, uint64_t ended_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < mappings->count; i++)
        if (mappings->items[i].until_ns > ended_ns)
            mappings->items[kept++] = mappings->items[i];
    mappings->is_sorted &= kept == mappings->count;
    mappings->count = kept;
}

void mappings_free(struct mappings *mappings)
{
    free(mappings->items);
    *mappings = (struct mappings){0};
}
