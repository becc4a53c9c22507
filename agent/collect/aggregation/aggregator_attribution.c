#include "agent/collect/aggregation/aggregator_attribution.h"

#include <stdlib.h>

#include "agent/collect/aggregation/aggregator_private.h"

#define MAY_BE_REMOVED_NS (2 * NS_PER_SECOND)

bool aggregator_start_attribution(struct aggregator *aggregator,
                                  const struct attribution_limits *limits, struct instant now)
{
    pthread_mutex_lock(&aggregator->lock);
    aggregator->queue.has_detail = limits->has_detail;
    aggregator->queue.has_stacks = limits->has_stacks;
    aggregator->keeps_windows = limits->keeps_windows;
    aggregator->groups_every_sampler = limits->groups_every_sampler;

    bool is_ready =
        (!limits->group_limit || groups_init(&aggregator->groups, limits->group_limit, now) == 0) &&
        sample_queue_reserve(&aggregator->queue, limits->queue_capacity);

    aggregator->groups.never_displaces = limits->never_displaces;
    pthread_mutex_unlock(&aggregator->lock);
    return is_ready;
}

static void fill_batch(struct aggregator *aggregator, struct attribution_batch *batch)
{
    struct groups *groups = &aggregator->groups;

    batch->sequence = aggregator->sequence;
    batch->last_window = aggregator->last_window;
    batch->windows = aggregator->closed;
    batch->window_count = aggregator->closed_count;
    aggregator->closed = NULL;
    aggregator->closed_count = 0;
    batch->has_gap = aggregator->has_gap;
    aggregator->has_gap = false;
    batch->sampler_count = aggregator->sampler_count;
    for (size_t i = 0; i < aggregator->sampler_count; i++) {
        struct sampler_counts *counts = aggregator->samplers[i];

        batch->samplers[i] =
            (struct batch_sampler){counts->info, counts->unqueued, counts->by_cgroup != NULL};
        counts->unqueued = 0;
        if (counts->by_cgroup)
            groups_meet(groups, counts->by_cgroup);
    }
    batch->id_count = 0;
    map_foreach (const struct known_id, known, &groups->ids)
        if (batch->id_count < ARRAY_LENGTH(batch->ids) && groups_wants_name(groups, known))
            batch->ids[batch->id_count++] = known->id;
}

bool aggregator_take_batch(struct aggregator *aggregator, struct sample_queue *queue,
                           struct attribution_batch *batch)
{
    pthread_mutex_lock(&aggregator->lock);
    batch->samplers = calloc(aggregator->sampler_count + 1, sizeof(*batch->samplers));
    if (batch->samplers) {
        struct sample_queue full = aggregator->queue;

        aggregator->queue = *queue;
        *queue = full;
        fill_batch(aggregator, batch);
    }
    pthread_mutex_unlock(&aggregator->lock);
    return batch->samplers != NULL;
}

bool aggregator_name_cgroup(struct aggregator *aggregator, uint64_t id, struct group_name *name)
{
    pthread_mutex_lock(&aggregator->lock);
    groups_name(&aggregator->groups, id, name);

    bool has_moved = aggregator->groups.handover_count > 0;

    pthread_mutex_unlock(&aggregator->lock);
    return has_moved;
}

struct group_name *aggregator_group_of(struct aggregator *aggregator, uint64_t id)
{
    pthread_mutex_lock(&aggregator->lock);
    struct group_name *name = group_name_ref(groups_name_of(&aggregator->groups, id));

    pthread_mutex_unlock(&aggregator->lock);
    return name;
}

void aggregator_give_up_naming(struct aggregator *aggregator)
{
    pthread_mutex_lock(&aggregator->lock);
    groups_give_up(&aggregator->groups);
    pthread_mutex_unlock(&aggregator->lock);
}

int64_t aggregator_regroup(struct aggregator *aggregator, size_t group_limit, bool has_new_rules)
{
    pthread_mutex_lock(&aggregator->lock);
    int64_t now_ns = aggregator->groups.now_ns;

    if (group_limit)
        groups_set_limit(&aggregator->groups, group_limit);
    if (has_new_rules)
        groups_forget_names(&aggregator->groups);
    pthread_mutex_unlock(&aggregator->lock);
    return now_ns;
}

size_t aggregator_find_idle_groups(struct aggregator *aggregator, struct group_name **names,
                                   int64_t expired_ns, int64_t now_ns)
{
    const struct groups *groups = &aggregator->groups;
    size_t count = 0;

    pthread_mutex_lock(&aggregator->lock);
    bool are_places_scarce = groups->exported_count >= groups->limit - groups->limit / 4;

    for (size_t i = GROUPS_FIRST_NAMED; i < groups->count; i++) {
        const struct group *group = groups->list[i];
        bool may_be_removed = are_places_scarce && !group->is_removed &&
                              now_ns - group->active_ns >= MAY_BE_REMOVED_NS;

        if (group->is_exported && (group->active_ns <= expired_ns || may_be_removed))
            names[count++] = group_name_ref(group->name);
    }
    pthread_mutex_unlock(&aggregator->lock);
    return count;
}

void aggregator_retire_group(struct aggregator *aggregator, const struct group_name *name,
                             bool is_removed, int64_t idle_since_ns)
{
    pthread_mutex_lock(&aggregator->lock);
    if (is_removed)
        groups_note_removal(&aggregator->groups, name);
    groups_retire(&aggregator->groups, name, idle_since_ns);
    pthread_mutex_unlock(&aggregator->lock);
}
