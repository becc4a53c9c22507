#include "collectors/api/placement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

struct placement *placement_new(int64_t read_wall_ns)
{
    struct placement *placement = malloc(sizeof(*placement));

    if (placement)
        *placement = (struct placement){
            1, read_wall_ns,
            .settings = {.migrated_pages_per_second = NAN, .compaction_stalls_per_second = NAN}};
    return placement;
}

struct placement *placement_ref(struct placement *placement)
{
    if (placement)
        atomic_fetch_add(&placement->references, 1);
    return placement;
}

void placement_unref(struct placement *placement)
{
    if (!placement || atomic_fetch_sub(&placement->references, 1) > 1)
        return;
    map_free(&placement->groups);
    free(placement->nodes);
    free(placement->caches);
    free(placement);
}

bool placement_add_group(struct placement *placement, const char *label,
                         const struct group_placement *group, const struct resident *resident)
{
    if (placement_find_group(placement, label))
        return true;

    struct group_placement *copy =
        map_insert(&placement->groups, label, strlen(label),
                   sizeof(*copy) + group->resident_count * sizeof(*resident));

    if (!copy)
        return false;
    *copy = *group;
    for (size_t i = 0; i < group->resident_count; i++)
        copy->resident[i] = resident[i];
    return true;
}

static bool copy_host(struct placement *to, const struct placement *from)
{
    to->settings = from->settings;
    if ((from->node_count && !ARRAY_EXTEND(to->nodes, to->node_count, from->node_count)) ||
        (from->cache_count && !ARRAY_EXTEND(to->caches, to->cache_count, from->cache_count)))
        return false;
    for (size_t i = 0; i < from->node_count; i++)
        to->nodes[i] = from->nodes[i];
    for (size_t i = 0; i < from->cache_count; i++)
        to->caches[i] = from->caches[i];
    return true;
}

/* Advice must fit the busiest moment, so CPU use merges by its worst. */
static void keep_least_idle(struct cpu_pool *to, const struct cpu_pool *other)
{
    if (to->node == other->node && to->cpus == other->cpus)
        to->idle_cpus = fmin(to->idle_cpus, other->idle_cpus);
}

static void join_pools(struct placement *to, const struct placement *earlier)
{
    for (size_t i = 0; to->node_count == earlier->node_count && i < to->node_count; i++)
        keep_least_idle(&to->nodes[i].pool, &earlier->nodes[i].pool);
    for (size_t i = 0; to->cache_count == earlier->cache_count && i < to->cache_count; i++)
        keep_least_idle(&to->caches[i], &earlier->caches[i]);
}

static double busy_cpus_in(const struct placement *placement, const char *label)
{
    const struct group_placement *group = placement_find_group(placement, label);

    return group ? group->busy_cpus : NAN;
}

/* Both have the latest groups first, and so has the result. */
static bool join_groups(struct placement *to, const struct placement *a, const struct placement *b)
{
    const struct group_placement *next[] = {map_first(&a->groups), map_first(&b->groups)};

    while ((next[0] || next[1]) && to->groups.count < PLACEMENT_GROUP_LIMIT) {
        const struct group_placement **later =
            &next[!next[0] || (next[1] && next[1]->read_wall_ns > next[0]->read_wall_ns)];
        const char *label = map_key(*later);
        struct group_placement group = **later;

        group.busy_cpus = fmax(busy_cpus_in(a, label), busy_cpus_in(b, label));
        if (!placement_add_group(to, label, &group, (*later)->resident))
            return false;
        *later = map_next(*later);
    }
    return true;
}

/* Every window brings the latest reading again, and then it has nothing new. */
static bool is_within(const struct placement *part, const struct placement *sum)
{
    map_foreach (const struct group_placement, group, &part->groups) {
        const struct group_placement *known = placement_find_group(sum, map_key(group));

        if (!known || known->read_wall_ns < group->read_wall_ns ||
            known->busy_cpus < group->busy_cpus)
            return false;
    }
    return part->read_wall_ns == sum->read_wall_ns;
}

bool placement_merge(struct placement **sum, struct placement *part)
{
    if (!*sum)
        *sum = placement_ref(part);
    if (!part || part == *sum || is_within(part, *sum))
        return true;

    const struct placement *later = part->read_wall_ns > (*sum)->read_wall_ns ? part : *sum;
    struct placement *joined = placement_new(later->read_wall_ns);
    bool is_whole = joined && copy_host(joined, later) && join_groups(joined, *sum, part);

    if (is_whole)
        join_pools(joined, later == part ? *sum : part);
    placement_unref(is_whole ? *sum : joined);
    if (is_whole)
        *sum = joined;
    return is_whole;
}

const struct group_placement *placement_find_group(const struct placement *placement,
                                                   const char *label)
{
    return placement ? map_find(&placement->groups, label, strlen(label)) : NULL;
}

const struct node_placement *placement_find_node(const struct placement *placement, int32_t id)
{
    for (size_t i = 0; placement && i < placement->node_count; i++)
        if (placement->nodes[i].pool.node == id)
            return &placement->nodes[i];
    return NULL;
}
