#include "agent/model/snapshot.h"

#include <stdlib.h>

static bool copy_account(struct sampler_totals *copy, const struct account *account, int64_t now_ns)
{
    uint16_t node_count = account->totals->node_count;

    *copy = (struct sampler_totals){account->info, account->cpus, tally_new(node_count),
                                    .peaks = calloc(node_count, sizeof(*copy->peaks))};
    if (!copy->tally || !copy->peaks)
        return false;
    tally_add(copy->tally, account->totals);
    if (tally_lacks_addresses(copy->tally)) {
        copy->withheld = account->info.needs_address;
        tally_forget(copy->tally, copy->withheld);
    }
    for (uint16_t node = 0; node < node_count; node++)
        copy->peaks[node] = peaks_worst(&account->peaks[node], now_ns);
    return true;
}

static bool copy_groups(struct snapshot *snapshot, const struct ledger *ledger)
{
    const struct groups *groups = &ledger->groups;
    bool is_wanted = false;

    for (size_t i = 0; i < ledger->account_count; i++)
        is_wanted |= ledger->accounts[i]->by_cgroup != NULL;
    if (!is_wanted)
        return true;
    snapshot->groups_displaced = groups->displaced_count;
    snapshot->groups = calloc(groups->count, sizeof(*snapshot->groups));
    for (size_t i = 0; snapshot->groups && i < groups->count; i++) {
        const struct group *group = groups->list[i];

        if (!group->is_exported)
            continue;

        struct group_counts *counts = calloc(ledger->account_count, sizeof(*counts));

        if (!counts)
            return false;
        for (size_t sampler = 0; sampler < group->book_count; sampler++)
            counts[sampler] = group->books[sampler].totals;
        snapshot->groups[snapshot->group_count++] =
            (struct group_totals){group_name_ref(group->name), group->created_wall_ns, counts};
    }
    return snapshot->groups != NULL;
}

struct snapshot *snapshot_take(const struct ledger *ledger)
{
    struct snapshot *snapshot =
        calloc(1, sizeof(*snapshot) + ledger->account_count * sizeof(snapshot->samplers[0]));

    if (!snapshot)
        return NULL;
    snapshot->references = 1;
    snapshot->topology = topology_ref(ledger->topology);
    snapshot->status = ledger->status;
    snapshot->sequence = ledger->sequence;
    snapshot->last_window = ledger->last_window;
    snapshot->sideband_dropped = ledger->sideband_dropped;
    snapshot->sampler_count = ledger->account_count;

    bool copied = meters_copy(&snapshot->meters, &ledger->meters) && copy_groups(snapshot, ledger);

    for (size_t i = 0; copied && i < ledger->account_count; i++)
        copied =
            copy_account(&snapshot->samplers[i], ledger->accounts[i], ledger->last_window.end_ns);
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
        free(snapshot->samplers[i].tally);
        free(snapshot->samplers[i].peaks);
    }
    for (size_t i = 0; i < snapshot->group_count; i++) {
        group_name_unref(snapshot->groups[i].name);
        free(snapshot->groups[i].counts);
    }
    free(snapshot->groups);
    meters_free(&snapshot->meters);
    topology_unref(snapshot->topology);
    free(snapshot);
}
