/* The samplers of the aggregator, and the path that each sample takes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/text.h"
#include "agent/collect/aggregation/aggregator_private.h"
#include "collectors/base/array.h"

struct aggregator *aggregator_new(const struct run_info *run, struct topology *topology,
                                  struct publisher *publisher)
{
    struct aggregator *aggregator = malloc(sizeof(*aggregator));

    if (aggregator)
        *aggregator = (struct aggregator){run, publisher, PTHREAD_MUTEX_INITIALIZER,
                                          .topology = topology_ref(topology)};
    return aggregator;
}

static void free_counts(struct sampler_counts *counts)
{
    free(counts->window);
    free(counts->totals);
    free(counts->peaks);
    free(counts->by_cgroup);
    free(counts);
}

void aggregator_free(struct aggregator *aggregator)
{
    if (!aggregator)
        return;
    for (size_t i = 0; i < aggregator->sampler_count; i++)
        free_counts(aggregator->samplers[i]);
    free(aggregator->samplers);
    closed_window_free(&aggregator->closing);
    while (aggregator->closed_count)
        closed_window_free(&aggregator->closed[--aggregator->closed_count]);
    free(aggregator->closed);
    groups_free(&aggregator->groups);
    sample_queue_free(&aggregator->queue);
    readings_free(&aggregator->window_readings);
    readings_free(&aggregator->total_readings);
    topology_unref(aggregator->topology);
    placement_unref(aggregator->placement);
    pthread_mutex_destroy(&aggregator->lock);
    free(aggregator);
}

/* The window grows last, so the other tables always have its nodes. */
static bool make_room(struct sampler_counts *counts, uint16_t node_count)
{
    return (node_count <= counts->peak_count ||
            ARRAY_EXTEND(counts->peaks, counts->peak_count, node_count - counts->peak_count)) &&
           node_counts_grow(&counts->totals, node_count) &&
           node_counts_grow(&counts->window, node_count);
}

int aggregator_set_topology(struct aggregator *aggregator, struct topology *topology)
{
    bool has_room = true;

    pthread_mutex_lock(&aggregator->lock);
    for (size_t i = 0; has_room && i < aggregator->sampler_count; i++)
        has_room = make_room(aggregator->samplers[i], topology->node_count);
    if (has_room) {
        topology_ref(topology);
        topology_unref(aggregator->topology);
        aggregator->topology = topology;
    }
    pthread_mutex_unlock(&aggregator->lock);
    return has_room ? 0 : -ENOMEM;
}

struct sampler_counts *aggregator_find_sampler(const struct aggregator *aggregator,
                                               const char *name)
{
    for (size_t i = 0; i < aggregator->sampler_count; i++)
        if (strcmp(aggregator->samplers[i]->info.name, name) == 0)
            return aggregator->samplers[i];
    return NULL;
}

static struct sampler_counts *add_sampler(struct aggregator *aggregator,
                                          const struct sampler_info *info)
{
    struct sampler_counts *counts = malloc(sizeof(*counts)), **added;

    if (!counts)
        return NULL;
    *counts = (struct sampler_counts){aggregator, aggregator->sampler_count, .info = *info};
    if (make_room(counts, aggregator->topology->node_count) &&
        (added = ARRAY_APPEND(aggregator->samplers, aggregator->sampler_count)))
        return *added = counts;
    free_counts(counts);
    return NULL;
}

static struct sampler_counts *open_sampler(struct aggregator *aggregator,
                                           const struct sampler_info *info)
{
    struct sampler_counts *counts = aggregator_find_sampler(aggregator, info->name);

    if (!counts && !(counts = add_sampler(aggregator, info)))
        return NULL;
    if (aggregator->groups.limit &&
        ((info->measures & BIT(MEASURES_CGROUPS)) || aggregator->groups_every_sampler) &&
        !counts->by_cgroup &&
        (!groups_expect_sampler(&aggregator->groups, counts->index) ||
         !(counts->by_cgroup = calloc(1, sizeof(*counts->by_cgroup)))))
        return NULL;

    counts->info.period = info->period;
    counts->info.sees_only_loads = info->sees_only_loads;
    sampler_info_widen(&counts->info, info);
    return counts;
}

struct sampler_counts *aggregator_open_sampler(struct aggregator *aggregator,
                                               const struct sampler_info *info)
{
    pthread_mutex_lock(&aggregator->lock);
    struct sampler_counts *counts = open_sampler(aggregator, info);

    pthread_mutex_unlock(&aggregator->lock);
    return counts;
}

int aggregator_open_recorded_sampler(struct aggregator *aggregator, const struct sampler_info *info,
                                     struct sampler_counts **counts)
{
    struct sampler_info printable = *info;
    int err = -EFBIG;

    text_copy_printable(printable.name, sizeof(printable.name), info->name);
    pthread_mutex_lock(&aggregator->lock);
    const struct sampler_counts *known = aggregator_find_sampler(aggregator, printable.name);

    if (known && known->info.period != info->period)
        printable.period = 0;
    if (known || summary_fits(aggregator->sampler_count + 1, aggregator->topology->node_count))
        err = (*counts = open_sampler(aggregator, &printable)) ? 0 : -ENOMEM;
    pthread_mutex_unlock(&aggregator->lock);
    return err;
}

static void queue_samples(struct sampler_counts *counts, const struct sample *samples, size_t count)
{
    const struct topology *topology = counts->aggregator->topology;
    struct sample_queue *queue = &counts->aggregator->queue;
    struct sample_picks wanted;

    wanted.count = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++)
        sample_pick_if(&wanted, sample,
                       sample_has_weight(sample, &counts->info) |
                           (queue->has_detail & (sample->op == OP_STORE)));

    for (size_t i = 0; i < wanted.count; i++) {
        const struct sample *sample = wanted.samples[i];
        double weight = sample_weight(sample, &counts->info);
        bool is_detail = queue->has_detail && sample_queue_wants_detail(queue);

        if (!is_detail && !(weight > 0))
            continue;
        if (!sample_queue_has_room(queue, 1)) {
            queue->refused++;
            counts->unqueued += weight;
            continue;
        }

        uint16_t mem_node = sample_is_from_memory(sample)
                                ? memory_map_node(&topology->memory, sample->physical_address)
                                : NODE_UNKNOWN;
        const struct sample_queue_key key = {
            sample->cgroup_id,
            (int16_t)topology->nodes[topology_cpu_node(topology, sample->cpu)].id,
            (int16_t)topology->nodes[mem_node].id,
            (uint16_t)counts->index,
            sample->source,
            sample->hitm};

        if (weight > 0)
            sample_queue_add(queue, &key, sample, weight);
        if (is_detail)
            sample_queue_add_detail(queue, &key, sample);
    }
}

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    struct sampler_counts *counts = context;
    struct aggregator *aggregator = counts->aggregator;

    pthread_mutex_lock(&aggregator->lock);
    node_counts_count(counts->window, aggregator->topology, samples, count);
    if (!counts->info.period)
        node_counts_count_periods(counts->window, aggregator->topology, samples, count);
    if (counts->by_cgroup)
        id_counts_take(counts->by_cgroup, samples, count);
    if (aggregator->queue.capacity && !(counts->info.measures & BIT(MEASURES_FETCHES)))
        queue_samples(counts, samples, count);
    pthread_mutex_unlock(&aggregator->lock);
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    struct sampler_counts *counts = context;
    struct aggregator *aggregator = counts->aggregator;

    pthread_mutex_lock(&aggregator->lock);
    node_counts_cover(counts->window, topology_cpu_node(aggregator->topology, cpu), coverage);
    aggregator->has_gap |= coverage->lost > 0;
    pthread_mutex_unlock(&aggregator->lock);
}

static void take_sideband(void *counts, const struct sideband *sideband)
{
    struct aggregator *aggregator = ((struct sampler_counts *)counts)->aggregator;

    pthread_mutex_lock(&aggregator->lock);
    if (!sample_queue_add_sideband(&aggregator->queue, sideband)) {
        aggregator->sideband_dropped++;
        aggregator->has_gap = true;
    }
    pthread_mutex_unlock(&aggregator->lock);
}

struct sample_sink sampler_counts_sink(struct sampler_counts *counts)
{
    return (struct sample_sink){take_samples, take_coverage, counts, take_sideband};
}

void sampler_counts_add_cpu(struct sampler_counts *counts, uint32_t cpu)
{
    struct aggregator *aggregator = counts->aggregator;

    pthread_mutex_lock(&aggregator->lock);
    /* Straight into the totals, so that a scrape sees the zeros before the first window. */
    node_counts_edit_row(counts->totals,
                         topology_cpu_node(aggregator->topology, cpu))[CELL_READERS_OPENED]++;
    aggregator->has_gap = true;
    pthread_mutex_unlock(&aggregator->lock);
}

bool sampler_counts_has_room(const struct sampler_counts *counts, size_t sample_count)
{
    struct aggregator *aggregator = counts->aggregator;
    const struct sample_queue *queue = &aggregator->queue;

    pthread_mutex_lock(&aggregator->lock);
    bool has_room =
        (!counts->by_cgroup || counts->by_cgroup->count + sample_count <= ID_COUNTS_LIMIT) &&
        (!queue->capacity || sample_queue_has_room(queue, sample_count));

    pthread_mutex_unlock(&aggregator->lock);
    return has_room;
}

bool aggregator_offer_sideband(struct aggregator *aggregator, const struct sideband *sideband)
{
    pthread_mutex_lock(&aggregator->lock);
    bool is_done = sample_queue_add_sideband(&aggregator->queue, sideband);

    pthread_mutex_unlock(&aggregator->lock);
    return is_done;
}

uint64_t aggregator_shortest_period(struct aggregator *aggregator)
{
    uint64_t shortest = UINT64_MAX;

    pthread_mutex_lock(&aggregator->lock);
    for (size_t i = 0; i < aggregator->sampler_count; i++)
        if (aggregator->samplers[i]->info.period < shortest)
            shortest = aggregator->samplers[i]->info.period;
    pthread_mutex_unlock(&aggregator->lock);
    return shortest;
}
