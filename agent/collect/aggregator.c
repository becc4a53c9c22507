#include "agent/collect/aggregator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void ledger_init(struct ledger *ledger, struct topology *topology)
{
    *ledger = (struct ledger){.topology = topology_ref(topology)};
}

static void free_tables(struct account *account)
{
    free(account->window);
    free(account->totals);
    free(account->peaks);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->account_count; i++) {
        free_tables(ledger->accounts[i]);
        free(ledger->accounts[i]->by_cgroup);
        free(ledger->accounts[i]);
    }
    free(ledger->accounts);
    groups_free(&ledger->groups);
    spool_free(&ledger->spool);
    meters_free(&ledger->meters);
    topology_unref(ledger->topology);
    *ledger = (struct ledger){0};
}

static int make_room(struct account *account, uint16_t node_count)
{
    uint16_t old_count = account->window ? account->window->node_count : 0;

    if (old_count >= node_count)
        return 0;

    struct account grown = *account;

    grown.window = tally_new(node_count);
    grown.totals = tally_new(node_count);
    grown.peaks = calloc(node_count, sizeof(*grown.peaks));
    if (!grown.window || !grown.totals || !grown.peaks) {
        free_tables(&grown);
        return -ENOMEM;
    }
    if (old_count) {
        tally_add(grown.window, account->window);
        tally_add(grown.totals, account->totals);
        memcpy(grown.peaks, account->peaks, old_count * sizeof(*grown.peaks));
    }
    free_tables(account);
    *account = grown;
    return 0;
}

int ledger_set_topology(struct ledger *ledger, struct topology *topology)
{
    for (size_t i = 0; i < ledger->account_count; i++)
        if (make_room(ledger->accounts[i], topology->node_count))
            return -ENOMEM;
    topology_ref(topology);
    topology_unref(ledger->topology);
    ledger->topology = topology;
    return 0;
}

struct account *ledger_find(const struct ledger *ledger, const char *name)
{
    for (size_t i = 0; i < ledger->account_count; i++)
        if (strcmp(ledger->accounts[i]->info.name, name) == 0)
            return ledger->accounts[i];
    return NULL;
}

static struct account *open_account(struct ledger *ledger, const struct sampler_info *info)
{
    void *accounts =
        reallocarray(ledger->accounts, ledger->account_count + 1, sizeof(struct account *));

    if (!accounts)
        return NULL;
    ledger->accounts = accounts;

    struct account *account = malloc(sizeof(*account));

    if (!account)
        return NULL;
    *account = (struct account){.ledger = ledger, .index = ledger->account_count, .info = *info};
    if (make_room(account, ledger->topology->node_count)) {
        free(account);
        return NULL;
    }
    ledger->accounts[ledger->account_count++] = account;
    return account;
}

struct account *ledger_account(struct ledger *ledger, const struct sampler_info *info)
{
    struct account *account = ledger_find(ledger, info->name);

    if (!account)
        account = open_account(ledger, info);
    if (!account)
        return NULL;
    if (ledger->groups.limit && (info->measures & BIT(MEASURES_CGROUPS)) && !account->by_cgroup &&
        (!groups_expect_sampler(&ledger->groups, account->index) ||
         !(account->by_cgroup = calloc(1, sizeof(*account->by_cgroup)))))
        return NULL;
    account->info.period = info->period;
    account->info.measures |= info->measures;
    account->info.sources |= info->sources;
    account->info.traits |= info->traits;
    account->info.page_sizes |= info->page_sizes;
    account->info.dtlb_results |= info->dtlb_results;
    account->info.needs_address |= info->needs_address;
    account->info.sees_only_loads = info->sees_only_loads;
    return account;
}

static void spool_samples(struct account *account, const struct sample *samples, size_t count)
{
    const struct topology *topology = account->ledger->topology;
    struct spool *spool = &account->ledger->spool;
    struct sample_picks wanted;

    wanted.count = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++)
        sample_pick_if(&wanted, sample,
                       sample_has_weight(sample, &account->info) |
                           (spool->has_detail & (sample->op == OP_STORE)));
    for (size_t i = 0; i < wanted.count; i++) {
        const struct sample *sample = wanted.samples[i];
        double weight = sample_weight(sample, &account->info);
        uint16_t mem_node = sample_is_from_memory(sample)
                                ? memory_map_node(&topology->memory, sample->physical_address)
                                : NODE_UNKNOWN;
        const struct spool_key key = {
            sample->cgroup_id,
            (int16_t)topology->nodes[topology_cpu_node(topology, sample->cpu)].id,
            (int16_t)topology->nodes[mem_node].id,
            (uint16_t)account->index,
            sample->source,
            sample->hitm};

        if (!spool_add(spool, &key, sample, weight))
            account->unspooled += weight;
    }
}

static void take_note(void *context, const struct note *note)
{
    struct ledger *ledger = ((struct account *)context)->ledger;

    ledger->sideband_dropped += !spool_add_note(&ledger->spool, note);
}

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    struct account *account = context;

    tally_count(account->window, account->ledger->topology, samples, count);
    if (account->by_cgroup)
        id_counts_take(account->by_cgroup, samples, count);
    if (account->ledger->spool.capacity && !(account->info.measures & BIT(MEASURES_FETCHES)))
        spool_samples(account, samples, count);
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    struct account *account = context;

    tally_cover(account->window, topology_cpu_node(account->ledger->topology, cpu), coverage);
}

struct sample_sink account_sink(struct account *account)
{
    return (struct sample_sink){take_samples, take_coverage, account, take_note};
}

void account_note_tap(struct account *account, uint32_t cpu)
{
    /* Straight into the totals, so that a scrape sees the zeros before the first window. */
    tally_edit_row(account->totals,
                   topology_cpu_node(account->ledger->topology, cpu))[CELL_TAPS_OPENED]++;
}

void ledger_gather(struct ledger *ledger, const struct window_time *time)
{
    for (size_t i = 0; i < ledger->account_count; i++)
        if (ledger->accounts[i]->by_cgroup)
            groups_weigh(&ledger->groups, ledger->accounts[i]->by_cgroup, i,
                         &ledger->accounts[i]->info, time);
    groups_admit(&ledger->groups);
    for (size_t i = 0; i < ledger->account_count; i++)
        if (ledger->accounts[i]->by_cgroup)
            groups_gather(&ledger->groups, ledger->accounts[i]->by_cgroup, i);
}

void ledger_close_window(struct ledger *ledger, const struct window_time *time)
{
    for (size_t i = 0; i < ledger->account_count; i++) {
        struct account *account = ledger->accounts[i];

        for (uint16_t node = 0; node < account->window->node_count; node++)
            if (tally_row_is_used(tally_row(account->window, node)))
                peaks_note(&account->peaks[node], tally_row(account->window, node), time->end_ns,
                           time->duration_ns);
        tally_add(account->totals, account->window);
        tally_clear(account->window);
    }
    groups_close_window(&ledger->groups, time);
    meters_close_window(&ledger->meters);
    ledger->sequence++;
    ledger->last_window = *time;
}
