#include "agent/collect/aggregation/aggregator.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void aggregator_init(struct aggregator *aggregator, struct topology *topology)
{
    *aggregator = (struct aggregator){.topology = topology_ref(topology)};
}

static void free_tables(struct account *account)
{
    free(account->window);
    free(account->totals);
    free(account->peaks);
}

void aggregator_free(struct aggregator *aggregator)
{
    for (size_t i = 0; i < aggregator->account_count; i++) {
        free_tables(aggregator->accounts[i]);
        free(aggregator->accounts[i]->by_cgroup);
        free(aggregator->accounts[i]);
    }
    free(aggregator->accounts);
    groups_free(&aggregator->groups);
    sample_queue_free(&aggregator->sample_queue);
    readings_free(&aggregator->readings);
    topology_unref(aggregator->topology);
    *aggregator = (struct aggregator){0};
}

static int make_room(struct account *account, uint16_t node_count)
{
    uint16_t old_count = account->window ? account->window->node_count : 0;

    if (old_count >= node_count)
        return 0;

    struct account grown = *account;

    grown.window = node_counts_new(node_count);
    grown.totals = node_counts_new(node_count);
    grown.peaks = calloc(node_count, sizeof(*grown.peaks));
    if (!grown.window || !grown.totals || !grown.peaks) {
        free_tables(&grown);
        return -ENOMEM;
    }
    if (old_count) {
        node_counts_add(grown.window, account->window);
        node_counts_add(grown.totals, account->totals);
        memcpy(grown.peaks, account->peaks, old_count * sizeof(*grown.peaks));
    }
    free_tables(account);
    *account = grown;
    return 0;
}

int aggregator_set_topology(struct aggregator *aggregator, struct topology *topology)
{
    for (size_t i = 0; i < aggregator->account_count; i++)
        if (make_room(aggregator->accounts[i], topology->node_count))
            return -ENOMEM;
    topology_ref(topology);
    topology_unref(aggregator->topology);
    aggregator->topology = topology;
    return 0;
}

struct account *aggregator_find(const struct aggregator *aggregator, const char *name)
{
    for (size_t i = 0; i < aggregator->account_count; i++)
        if (strcmp(aggregator->accounts[i]->info.name, name) == 0)
            return aggregator->accounts[i];
    return NULL;
}

static struct account *open_account(struct aggregator *aggregator, const struct sampler_info *info)
{
    void *accounts =
        reallocarray(aggregator->accounts, aggregator->account_count + 1, sizeof(struct account *));

    if (!accounts)
        return NULL;
    aggregator->accounts = accounts;

    struct account *account = malloc(sizeof(*account));

    if (!account)
        return NULL;
    *account = (struct account){
        .aggregator = aggregator, .index = aggregator->account_count, .info = *info};
    if (make_room(account, aggregator->topology->node_count)) {
        free(account);
        return NULL;
    }
    aggregator->accounts[aggregator->account_count++] = account;
    return account;
}

struct account *aggregator_open_sampler(struct aggregator *aggregator,
                                        const struct sampler_info *info)
{
    struct account *account = aggregator_find(aggregator, info->name);

    if (!account)
        account = open_account(aggregator, info);
    if (!account)
        return NULL;
    if (aggregator->groups.limit && (info->measures & BIT(MEASURES_CGROUPS)) &&
        !account->by_cgroup &&
        (!groups_expect_sampler(&aggregator->groups, account->index) ||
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

static void queue_samples(struct account *account, const struct sample *samples, size_t count)
{
    const struct topology *topology = account->aggregator->topology;
    struct sample_queue *sample_queue = &account->aggregator->sample_queue;
    struct sample_picks wanted;

    wanted.count = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++)
        sample_pick_if(&wanted, sample,
                       sample_has_weight(sample, &account->info) |
                           (sample_queue->has_detail & (sample->op == OP_STORE)));
    for (size_t i = 0; i < wanted.count; i++) {
        const struct sample *sample = wanted.samples[i];
        double weight = sample_weight(sample, &account->info);
        uint16_t mem_node = sample_is_from_memory(sample)
                                ? memory_map_node(&topology->memory, sample->physical_address)
                                : NODE_UNKNOWN;
        const struct sample_queue_key key = {
            sample->cgroup_id,
            (int16_t)topology->nodes[topology_cpu_node(topology, sample->cpu)].id,
            (int16_t)topology->nodes[mem_node].id,
            (uint16_t)account->index,
            sample->source,
            sample->hitm};

        if (!sample_queue_add(sample_queue, &key, sample, weight))
            account->unqueued += weight;
    }
}

static void take_sideband(void *context, const struct sideband *sideband)
{
    struct aggregator *aggregator = ((struct account *)context)->aggregator;

    aggregator->sideband_dropped += !sample_queue_add_sideband(&aggregator->sample_queue, sideband);
}

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    struct account *account = context;

    node_counts_count(account->window, account->aggregator->topology, samples, count);
    if (account->by_cgroup)
        id_counts_take(account->by_cgroup, samples, count);
    if (account->aggregator->sample_queue.capacity &&
        !(account->info.measures & BIT(MEASURES_FETCHES)))
        queue_samples(account, samples, count);
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    struct account *account = context;

    node_counts_cover(account->window, topology_cpu_node(account->aggregator->topology, cpu),
                      coverage);
}

struct sample_sink sampler_counts_sink(struct account *account)
{
    return (struct sample_sink){take_samples, take_coverage, account, take_sideband};
}

void sampler_counts_add_cpu(struct account *account, uint32_t cpu)
{
    /* Straight into the totals, so that a scrape sees the zeros before the first window. */
    node_counts_edit_row(account->totals, topology_cpu_node(account->aggregator->topology,
                                                            cpu))[CELL_READERS_OPENED]++;
}

void aggregator_gather(struct aggregator *aggregator, const struct window_time *time)
{
    for (size_t i = 0; i < aggregator->account_count; i++)
        if (aggregator->accounts[i]->by_cgroup)
            groups_weigh(&aggregator->groups, aggregator->accounts[i]->by_cgroup, i,
                         &aggregator->accounts[i]->info, time);
    groups_admit(&aggregator->groups);
    for (size_t i = 0; i < aggregator->account_count; i++)
        if (aggregator->accounts[i]->by_cgroup)
            groups_gather(&aggregator->groups, aggregator->accounts[i]->by_cgroup, i);
}

void aggregator_close_window(struct aggregator *aggregator, const struct window_time *time)
{
    for (size_t i = 0; i < aggregator->account_count; i++) {
        struct account *account = aggregator->accounts[i];

        for (uint16_t node = 0; node < account->window->node_count; node++)
            if (node_counts_row_is_used(node_counts_row(account->window, node)))
                peaks_note(&account->peaks[node], node_counts_row(account->window, node),
                           time->end_ns, time->duration_ns);
        node_counts_add(account->totals, account->window);
        node_counts_clear(account->window);
    }
    groups_close_window(&aggregator->groups, time);
    readings_close_window(&aggregator->readings);
    aggregator->sequence++;
    aggregator->last_window = *time;
}
