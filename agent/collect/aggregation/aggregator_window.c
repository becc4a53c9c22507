/* Closing a window, and what is published of it. */
#include <stdlib.h>

#include "agent/base/message.h"
#include "agent/collect/aggregation/aggregator_private.h"
#include "agent/wire/readings.h"
#include "agent/wire/window_encode.h"

static bool copy_sampler(struct snapshot *snapshot, const struct sampler_counts *counts)
{
    const struct aggregator *aggregator = counts->aggregator;
    struct sampler_state *state = &snapshot->samplers[counts->index];
    uint16_t node_count = aggregator->topology->node_count;
    struct sampler_summary *sampler;

    *state = (struct sampler_state){counts->cpus, calloc(node_count, sizeof(*state->peaks))};
    if (!state->peaks || summary_add_sampler(&snapshot->totals, &counts->info, &sampler))
        return false;
    for (uint16_t node = 0; node < node_count; node++) {
        node_counts_add_row(sampler->nodes, counts->totals, node, NULL);
        state->peaks[node] = peaks_worst(&counts->peaks[node], aggregator->last_window.end_ns);
    }
    return true;
}

static bool copy_groups(struct snapshot *snapshot, const struct aggregator *aggregator)
{
    const struct groups *groups = &aggregator->groups;
    struct summary *totals = &snapshot->totals;
    bool is_wanted = false;

    for (size_t i = 0; i < aggregator->sampler_count; i++)
        is_wanted |= aggregator->samplers[i]->by_cgroup != NULL;
    if (!is_wanted)
        return true;
    snapshot->group_created_wall_ns = calloc(groups->count, sizeof(int64_t));
    for (size_t i = 0; i < groups->count; i++) {
        const struct group *group = groups->list[i];
        size_t index = totals->group_count;

        if (!group->is_exported)
            continue;
        if (!snapshot->group_created_wall_ns || summary_append_group(totals, group->name))
            return false;
        snapshot->group_created_wall_ns[index] = group->created_wall_ns;
        for (size_t sampler = 0; sampler < group->sums_count; sampler++)
            if (sampler_summary_add_group(&totals->samplers[sampler], index,
                                          &group->sums[sampler].totals))
                return false;
    }
    return true;
}

static struct snapshot *take_snapshot(const struct aggregator *aggregator)
{
    struct snapshot *snapshot = snapshot_new(aggregator->sampler_count);

    if (!snapshot)
        return NULL;
    snapshot->totals.host = aggregator->run->host;
    snapshot->totals.topology = topology_ref(aggregator->topology);
    snapshot->totals.placement = placement_ref(aggregator->placement);
    snapshot->status = aggregator->status;
    snapshot->sequence = aggregator->sequence;
    snapshot->window_end_ns = aggregator->last_window.end_ns;
    snapshot->groups_displaced = aggregator->groups.displaced_count;
    snapshot->sideband_dropped = aggregator->sideband_dropped;
    snapshot->readings_dropped = aggregator->readings_dropped;

    bool is_whole = readings_copy(&snapshot->totals.readings, &aggregator->total_readings);

    for (size_t i = 0; is_whole && i < aggregator->sampler_count; i++)
        is_whole = copy_sampler(snapshot, aggregator->samplers[i]);
    if (is_whole && copy_groups(snapshot, aggregator))
        return snapshot;
    snapshot_unref(snapshot);
    return NULL;
}

struct snapshot *aggregator_snapshot(struct aggregator *aggregator)
{
    pthread_mutex_lock(&aggregator->lock);
    struct snapshot *snapshot = take_snapshot(aggregator);

    pthread_mutex_unlock(&aggregator->lock);
    return snapshot;
}

/* If this fails, the next totals catch up. */
static void publish_totals(const struct aggregator *aggregator)
{
    struct snapshot *snapshot =
        aggregator->publisher && aggregator->has_status ? take_snapshot(aggregator) : NULL;

    if (snapshot)
        publisher_post_snapshot(aggregator->publisher, snapshot);
}

void aggregator_publish_totals(struct aggregator *aggregator)
{
    pthread_mutex_lock(&aggregator->lock);
    publish_totals(aggregator);
    pthread_mutex_unlock(&aggregator->lock);
}

void aggregator_set_status(struct aggregator *aggregator, const struct status *status)
{
    bool has_changed = false;

    pthread_mutex_lock(&aggregator->lock);
    for (size_t i = 0; i < status->count; i++)
        has_changed |= status_entry_is_new(&status->entries[i], &aggregator->status);
    aggregator->status = *status;
    aggregator->has_status = true;
    if (has_changed)
        publish_totals(aggregator);
    pthread_mutex_unlock(&aggregator->lock);
}

static void encode_group(struct window_encoder *encoder, const struct aggregator *aggregator,
                         const struct group *group)
{
    const struct groups *groups = &aggregator->groups;
    size_t handovers = 0;
    bool has_samples = false;

    for (size_t i = 0; group->has_handover && i < groups->handover_count; i++)
        handovers += groups->handovers[i].group == group;
    for (size_t i = 0; i < group->sums_count; i++)
        has_samples |= group->sums[i].window.cells[GROUP_SAMPLES] != 0;

    Ibs__V1__CgroupWindow *to =
        handovers || has_samples ? window_add_group(encoder, group->name) : NULL;

    if (!to)
        return;
    to->pending_id = group->pending_id;
    to->named_ids = arena_take(encoder->arena, handovers, sizeof(*to->named_ids));
    for (size_t i = 0; to->named_ids && to->n_named_ids < handovers; i++)
        if (groups->handovers[i].group == group)
            to->named_ids[to->n_named_ids++] = groups->handovers[i].id;
    for (size_t i = 0; i < group->sums_count; i++)
        window_add_group_counts(encoder, to, aggregator->samplers[i]->info.name,
                                &group->sums[i].window);
}

/* NULL if there is no memory. */
static struct frame *encode_window(const struct aggregator *aggregator,
                                   const struct window_time *time)
{
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    struct window_encoder encoder;
    struct arena arena = {0};

    window_begin(&encoder, &arena, aggregator->sampler_count, aggregator->groups.count);
    encoder.window.run_id = (char *)aggregator->run->id;
    encoder.window.sequence = aggregator->sequence + 1;
    encoder.window.start_unix_nano = time->start_wall_ns;
    encoder.window.duration_nano = (uint64_t)time->duration_ns;
    window_add_status(&encoder, &aggregator->status);
    for (size_t i = 0; i < aggregator->sampler_count; i++) {
        const struct sampler_counts *counts = aggregator->samplers[i];

        window_add_sampler(&encoder, &counts->info, &counts->cpus, counts->window,
                           aggregator->topology);
    }
    for (size_t i = 0; !arena.failed && i < aggregator->groups.count; i++)
        encode_group(&encoder, aggregator, aggregator->groups.list[i]);
    readings_encode(&arena, &encoder.window, &aggregator->window_readings);
    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_WINDOW;
    message.window = &encoder.window;

    struct frame *frame = arena.failed ? NULL : frame_of_message(&message.base);

    arena_free(&arena);
    return frame;
}

/* Moves the counts by cgroup id to their groups. */
static void gather_groups(struct aggregator *aggregator, const struct window_time *time)
{
    for (size_t i = 0; i < aggregator->sampler_count; i++)
        if (aggregator->samplers[i]->by_cgroup)
            groups_weigh(&aggregator->groups, aggregator->samplers[i]->by_cgroup, i,
                         &aggregator->samplers[i]->info, time);
    groups_admit(&aggregator->groups);
    for (size_t i = 0; i < aggregator->sampler_count; i++) {
        if (!aggregator->samplers[i]->by_cgroup)
            continue;
        aggregator_keep_ids(aggregator, aggregator->samplers[i]);
        groups_gather(&aggregator->groups, aggregator->samplers[i]->by_cgroup, i);
    }
}

static void add_to_totals(struct aggregator *aggregator, const struct window_time *time)
{
    for (size_t i = 0; i < aggregator->sampler_count; i++) {
        struct sampler_counts *counts = aggregator->samplers[i];

        for (uint16_t node = 0; node < counts->window->node_count; node++)
            if (node_counts_row_is_used(node_counts_row(counts->window, node)))
                peaks_note(&counts->peaks[node], node_counts_row(counts->window, node),
                           time->end_ns, time->duration_ns);
        node_counts_add(counts->totals, counts->window);
        node_counts_clear(counts->window);
    }
    groups_close_window(&aggregator->groups, time);
    aggregator_close_readings(aggregator);
    aggregator->sequence++;
    aggregator->last_window = *time;
}

static bool close_window(struct aggregator *aggregator, const struct window_time *time)
{
    struct publisher *publisher = aggregator->publisher;

    if (publisher && !aggregator->has_status)
        return false;
    gather_groups(aggregator, time);

    struct frame *frame = publisher ? encode_window(aggregator, time) : NULL;

    if (publisher && (!frame || publisher_reserve_window(publisher))) {
        frame_unref(frame);
        return false;
    }
    aggregator_keep_window(aggregator, time);
    /* Totals first: whoever has seen a window finds it in them. */
    add_to_totals(aggregator, time);
    publish_totals(aggregator);
    if (publisher)
        publisher_post_window(publisher, frame, time->duration_ns);
    return true;
}

bool aggregator_close_window(struct aggregator *aggregator, const struct window_time *time)
{
    pthread_mutex_lock(&aggregator->lock);
    bool is_closed = close_window(aggregator, time);

    pthread_mutex_unlock(&aggregator->lock);
    return is_closed;
}
