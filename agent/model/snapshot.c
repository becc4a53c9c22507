#include "agent/model/snapshot.h"

#include <stdlib.h>

static bool copy_account(struct sampler_totals *copy, const struct account *account, int64_t now_ns)
{
    uint16_t node_count = account->totals->node_count;

    *copy = (struct sampler_totals){account->info, account->cpus, node_counts_new(node_count),
                                    .peaks = calloc(node_count, sizeof(*copy->peaks))};
    if (!copy->node_counts || !copy->peaks)
        return false;
    node_counts_add(copy->node_counts, account->totals);
    if (node_counts_lacks_addresses(copy->node_counts)) {
        copy->withheld = account->info.needs_address;
        node_counts_forget(copy->node_counts, copy->withheld);
    }
    for (uint16_t node = 0; node < node_count; node++)
        copy->peaks[node] = peaks_worst(&account->peaks[node], now_ns);
    return true;
}

static bool copy_groups(struct snapshot *snapshot, const struct aggregator *aggregator)
{
    const struct groups *groups = &aggregator->groups;
    bool is_wanted = false;

    for (size_t i = 0; i < aggregator->account_count; i++)
        is_wanted |= aggregator->accounts[i]->by_cgroup != NULL;
    if (!is_wanted)
        return true;
    snapshot->groups_displaced = groups->displaced_count;
    snapshot->groups = calloc(groups->count, sizeof(*snapshot->groups));
    for (size_t i = 0; snapshot->groups && i < groups->count; i++) {
        const struct group *group = groups->list[i];

        if (!group->is_exported)
            continue;

        struct group_counts *counts = calloc(aggregator->account_count, sizeof(*counts));

        if (!counts)
            return false;
        for (size_t sampler = 0; sampler < group->sums_count; sampler++)
            counts[sampler] = group->sums[sampler].totals;
        snapshot->groups[snapshot->group_count++] =
            (struct group_totals){group_name_ref(group->name), group->created_wall_ns, counts};
    }
    return snapshot->groups != NULL;
}

struct snapshot *snapshot_take(const struct aggregator *aggregator)
{
    struct snapshot *snapshot =
        calloc(1, sizeof(*snapshot) + aggregator->account_count * sizeof(snapshot->samplers[0]));

    if (!snapshot)
        return NULL;
    snapshot->references = 1;
    snapshot->topology = topology_ref(aggregator->topology);
    snapshot->status = aggregator->status;
    snapshot->sequence = aggregator->sequence;
    snapshot->last_window = aggregator->last_window;
    snapshot->sideband_dropped = aggregator->sideband_dropped;
    snapshot->sampler_count = aggregator->account_count;

    bool copied = readings_copy(&snapshot->readings, &aggregator->readings) &&
                  copy_groups(snapshot, aggregator);

    for (size_t i = 0; copied && i < aggregator->account_count; i++)
        copied = copy_account(&snapshot->samplers[i], aggregator->accounts[i],
                              aggregator->last_window.end_ns);
    if (copied)
        return snapshot;
    snapshot_unref(snapshot);
    return NULL;
}

struct snapshot *snapshot_ref(struct snapshot *snapshot)
{
    atomic_fetch_add(&snapshot->references, 1);
    return snapshot;
}

void snapshot_unref(struct snapshot *snapshot)
{
    if (!snapshot || atomic_fetch_sub(&snapshot->references, 1) > 1)
        return;
    for (size_t i = 0; i < snapshot->sampler_count; i++) {
        free(snapshot->samplers[i].node_counts);
        free(snapshot->samplers[i].peaks);
    }
    for (size_t i = 0; i < snapshot->group_count; i++) {
        group_name_unref(snapshot->groups[i].name);
        free(snapshot->groups[i].counts);
    }
    free(snapshot->groups);
    readings_free(&snapshot->readings);
    topology_unref(snapshot->topology);
    free(snapshot);
}
