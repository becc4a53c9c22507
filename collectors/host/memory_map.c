#include "collectors/host/memory_map.h"

#include <errno.h>
#include <stdlib.h>

#include "collectors/base/array.h"

int memory_map_add(struct memory_map *map, uint64_t start, uint64_t end, uint16_t node)
{
    struct memory_range *last = map->count ? &map->ranges[map->count - 1] : NULL;

    if (start >= end)
        return 0;
    if (last && last->node == node && last->end == start) {
        last->end = end;
        return 0;
    }
    last = ARRAY_APPEND(map->ranges, map->count);
    if (!last)
        return -ENOMEM;
    *last = (struct memory_range){start, end, node};
    return 0;
}

static int by_start(const void *left, const void *right)
{
    const struct memory_range *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

int memory_map_finish(struct memory_map *map)
{
    struct memory_map done = {.encryption_mask = map->encryption_mask};
    /* The part of the ranges so far that one node alone claims, and that a later one may reach. */
    struct memory_range open = {0};
    int err = 0;

    if (map->count)
        qsort(map->ranges, map->count, sizeof(*map->ranges), by_start);
    for (size_t i = 0; i < map->count && !err; i++) {
        struct memory_range next = map->ranges[i];

        if (next.start >= open.end) {
            err = memory_map_add(&done, open.start, open.end, open.node);
            open = next;
        } else if (next.node == open.node) {
            open.end = next.end > open.end ? next.end : open.end;
        } else {
            err = memory_map_add(&done, open.start, next.start, open.node);
            if (next.end > open.end)
                open = (struct memory_range){open.end, next.end, next.node};
            else if (next.end > open.start)
                open.start = next.end;
        }
    }
    if (!err)
        err = memory_map_add(&done, open.start, open.end, open.node);
    memory_map_free(map);
    *map = done;
    return err;
}

int memory_map_copy(struct memory_map *map, const struct memory_map *from)
{
    int err = 0;

    map->encryption_mask = from->encryption_mask;
    for (size_t i = 0; i < from->count && !err; i++)
        err = memory_map_add(map, from->ranges[i].start, from->ranges[i].end, from->ranges[i].node);
    return err;
}

static uint16_t find(const struct memory_map *map, uint64_t address)
{
    const struct memory_range *range = map->ranges;

    /* The same steps for every address, so that no branch has to guess. */
    for (size_t left = map->count; left > 1; left -= left / 2)
        range += address >= range[left / 2].start ? left / 2 : 0;
    return map->count && address >= range->start && address < range->end ? range->node
                                                                         : NODE_UNKNOWN;
}

uint16_t memory_map_node(const struct memory_map *map, uint64_t address)
{
    if (!address)
        return NODE_UNKNOWN;

    uint16_t node = find(map, address);

    if (node == NODE_UNKNOWN && (address & map->encryption_mask))
        node = find(map, address & ~map->encryption_mask);
    return node;
}

void memory_map_free(struct memory_map *map)
{
    free(map->ranges);
    *map = (struct memory_map){0};
}
