#include "agent/wire/placement.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/message.h"
#include "collectors/base/array.h"
#include "collectors/host/topology.h"

#define MIB_SHIFT 20
#define NUMBERS_PER_NODE 4

static void encode_pool(Ibs__V1__CpuPool *to, const struct cpu_pool *pool)
{
    if (!to)
        return;
    to->node = pool->node;
    to->cpus = pool->cpus;
    to->idle_cpus = (float)pool->idle_cpus;
    to->list = (char *)pool->list;
}

static void encode_group(struct arena *arena, Ibs__V1__Placement *placement,
                         const struct group_placement *group)
{
    Ibs__V1__GroupPlacement *to =
        MESSAGE_APPEND(arena, placement, groups, ibs__v1__group_placement);

    if (!to)
        return;
    to->cgroup = (char *)map_key(group);
    to->age_nano = (uint64_t)placement->read_unix_nano - (uint64_t)group->read_wall_ns;
    to->busy_cpus = (float)group->busy_cpus;
    to->cpu_nodes = group->cpu_nodes;
    to->memory_nodes = group->memory_nodes;
    to->caches = group->caches;
    to->has_cpuset = group->has_cpuset;
    to->pinned = group->is_pinned;
    to->resident =
        arena_take(arena, group->resident_count * NUMBERS_PER_NODE, sizeof(*to->resident));
    for (size_t i = 0; to->resident && i < group->resident_count; i++) {
        const struct resident *one = &group->resident[i];

        to->resident[to->n_resident++] = (uint64_t)one->node;
        to->resident[to->n_resident++] = one->anonymous >> MIB_SHIFT;
        to->resident[to->n_resident++] = one->shared >> MIB_SHIFT;
        to->resident[to->n_resident++] = one->file >> MIB_SHIFT;
    }
}

Ibs__V1__Placement *placement_encode(struct arena *arena, const struct placement *placement)
{
    Ibs__V1__Placement *to = placement ? message_new(arena, &ibs__v1__placement__descriptor) : NULL;

    if (!to)
        return NULL;
    to->read_unix_nano = placement->read_wall_ns;
    to->numa_balancing = placement->settings.numa_balancing;
    to->demotes_pages = placement->settings.demotes_pages;
    to->huge_pages = placement->settings.huge_pages;
    to->cgroup_layout = placement->settings.cgroups;
    to->migrated_pages_per_second = (float)placement->settings.migrated_pages_per_second;
    to->compaction_stalls_per_second = (float)placement->settings.compaction_stalls_per_second;
    to->nodes = message_array(arena, placement->node_count);
    to->caches = message_array(arena, placement->cache_count);
    to->groups = message_array(arena, placement->groups.count);
    for (size_t i = 0; i < placement->node_count; i++) {
        Ibs__V1__CpuPool *node = MESSAGE_APPEND(arena, to, nodes, ibs__v1__cpu_pool);

        if (!node)
            return NULL;
        encode_pool(node, &placement->nodes[i].pool);
        node->available_bytes = (float)placement->nodes[i].available_bytes;
        node->foreign_pages_per_second = (float)placement->nodes[i].foreign_pages_per_second;
    }
    for (size_t i = 0; i < placement->cache_count; i++)
        encode_pool(MESSAGE_APPEND(arena, to, caches, ibs__v1__cpu_pool), &placement->caches[i]);
    map_foreach (const struct group_placement, group, &placement->groups)
        encode_group(arena, to, group);
    return to;
}

static double amount_of(float number)
{
    return number >= 0 && isfinite(number) ? (double)number : (double)NAN;
}

/* The list goes into commands, so it may hold nothing else. */
static struct cpu_pool decode_pool(const Ibs__V1__CpuPool *from)
{
    struct cpu_pool pool = {from->node, from->cpus, .idle_cpus = amount_of(from->idle_cpus)};
    size_t length = strspn(from->list, "0123456789,-");

    if (!from->list[length] && length < sizeof(pool.list))
        memcpy(pool.list, from->list, length);
    return pool;
}

static int decode_group(struct placement *placement, const Ibs__V1__GroupPlacement *from)
{
    const struct group_placement group = {
        (int64_t)((uint64_t)placement->read_wall_ns - from->age_nano),
        amount_of(from->busy_cpus),
        from->cpu_nodes,
        from->memory_nodes,
        from->caches,
        from->has_cpuset,
        from->pinned,
        .resident_count = from->n_resident / NUMBERS_PER_NODE};

    if (group.resident_count > NODE_LIMIT)
        return -EBADMSG;

    struct resident *resident = calloc(group.resident_count + 1, sizeof(*resident));

    for (size_t i = 0; resident && i < group.resident_count; i++) {
        const uint64_t *numbers = from->resident + i * NUMBERS_PER_NODE;

        resident[i] = (struct resident){(int32_t)numbers[0], numbers[1] << MIB_SHIFT,
                                        numbers[2] << MIB_SHIFT, numbers[3] << MIB_SHIFT};
    }

    bool is_added = resident && placement_add_group(placement, from->cgroup, &group, resident);

    free(resident);
    return is_added ? 0 : -ENOMEM;
}

int placement_decode(struct placement **out, const Ibs__V1__Placement *from)
{
    struct placement *placement = *out = placement_new(from->read_unix_nano);
    int err = 0;

    if (from->n_nodes > NODE_LIMIT || from->n_caches > CPUSET_LIMIT)
        return -EBADMSG;
    if (!placement ||
        (from->n_nodes && !ARRAY_EXTEND(placement->nodes, placement->node_count, from->n_nodes)) ||
        (from->n_caches &&
         !ARRAY_EXTEND(placement->caches, placement->cache_count, from->n_caches)))
        return -ENOMEM;
    placement->settings = (struct placement_settings){
        from->numa_balancing,
        from->demotes_pages,
        from->huge_pages <= HUGE_PAGES_ALWAYS ? from->huge_pages : HUGE_PAGES_UNKNOWN,
        from->cgroup_layout <= CGROUPS_LEGACY ? from->cgroup_layout : CGROUPS_UNIFIED,
        amount_of(from->migrated_pages_per_second),
        amount_of(from->compaction_stalls_per_second)};
    for (size_t i = 0; i < from->n_nodes; i++)
        placement->nodes[i] = (struct node_placement){
            decode_pool(from->nodes[i]), amount_of(from->nodes[i]->available_bytes),
            amount_of(from->nodes[i]->foreign_pages_per_second)};
    for (size_t i = 0; i < from->n_caches; i++)
        placement->caches[i] = decode_pool(from->caches[i]);
    for (size_t i = 0; !err && i < from->n_groups && i < PLACEMENT_GROUP_LIMIT; i++)
        err = decode_group(placement, from->groups[i]);
    return err;
}
