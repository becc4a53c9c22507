#include "agent/wire/window_decode.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/base/text.h"
#include "agent/wire/readings.h"
#include "agent/wire/window_fields.h"
#include "collectors/api/collector.h"
#include "collectors/base/bytes.h"

static bool histogram_is_sound(const Ibs__V1__Histogram *histogram)
{
    for (size_t i = 0; histogram && i < histogram->n_indexes; i++)
        if (histogram->indexes[i] >= HISTOGRAM_BUCKETS)
            return false;
    return !histogram || histogram->n_indexes == histogram->n_counts;
}

bool window_is_sound(const Ibs__V1__Window *window)
{
    bool is_sound = true;

    for (size_t s = 0; s < window->n_samplers; s++) {
        for (size_t n = 0; n < window->samplers[s]->n_nodes; n++) {
            const Ibs__V1__NodeWindow *node = window->samplers[s]->nodes[n];

            is_sound &= histogram_is_sound(node->fetch_latency);
            for (size_t i = 0; i < node->n_sources; i++)
                is_sound &= histogram_is_sound(node->sources[i]->load_latency);
        }
    }
    return is_sound;
}

static struct sampler_info info_of(const Ibs__V1__SamplerWindow *sampler,
                                   const struct cpu_model *cpu)
{
    struct sampler_info info = {0};

    for (size_t i = 0; i < collector_count; i++)
        if (collectors[i]->recognise_sampler)
            collectors[i]->recognise_sampler(sampler->sampler, cpu, &info);
    text_copy_printable(info.name, sizeof(info.name), sampler->sampler);
    info.period = sampler->period;
    info.measures = BIT(MEASURES_SAMPLES);
    for (size_t i = 0; i < sampler->n_measures; i++)
        if ((unsigned)sampler->measures[i] < MEASURE_COUNT)
            info.measures |= BIT(sampler->measures[i]);
    return info;
}

/* Adds it to `*news` unless it is known. */
static int meet_node(struct topology **news, const struct summary *summary, int32_t id)
{
    if (summary->topology && (id < 0 || topology_find_node(summary->topology, id) != NODE_UNKNOWN))
        return 0;
    if (!*news && !(*news = topology_new(NULL)))
        return -ENOMEM;

    int index = id < 0 ? 0 : topology_add_node(*news, id);

    return index < 0 ? index : 0;
}

/* Hotplug may have brought a node after the host was described. */
static int meet_nodes(struct summary *summary, const Ibs__V1__SamplerWindow *sampler)
{
    struct topology *news = NULL;
    int err = 0;

    for (size_t n = 0; !err && n < sampler->n_nodes; n++) {
        const Ibs__V1__NodeWindow *node = sampler->nodes[n];

        err = meet_node(&news, summary, node->cpu_node);
        for (size_t i = 0; !err && i < node->n_numa; i++)
            err = meet_node(&news, summary, node->numa[i]->mem_node);
    }
    if (!err)
        err = summary_add_topology(summary, news);
    topology_unref(news);
    return err;
}

static void add_fields(count_t *cells, const struct window_fields *table, const void *message)
{
    for (size_t i = 0; i < table->count; i++)
        cells[table->fields[i].cell] +=
            load_u64((const uint8_t *)message + table->fields[i].offset);
}

static void add_histogram(count_t *cells, const Ibs__V1__Histogram *histogram)
{
    if (!histogram)
        return;
    cells[HISTOGRAM_SUM] += histogram->sum;
    cells[HISTOGRAM_ZERO] += histogram->zero_count;
    for (size_t i = 0; i < histogram->n_indexes; i++)
        cells[HISTOGRAM_FIRST + histogram->indexes[i]] += histogram->counts[i];
}

/* An enum's value from a later release counts as unknown, which is 0 in each. */
static unsigned known(unsigned value, unsigned count)
{
    return value < count ? value : 0;
}

static void add_node(struct node_counts *counts, const struct topology *topology,
                     const Ibs__V1__NodeWindow *node)
{
    count_t *row = node_counts_edit_row(counts, topology_find_node(topology, node->cpu_node));

    row[CELL_READERS_OPENED]++;
    add_fields(row, &node_window_fields, node);
    add_histogram(row + CELL_FETCH_LATENCY, node->fetch_latency);
    for (size_t i = 0; i < node->n_sources; i++) {
        unsigned source = known(node->sources[i]->source, SOURCE_COUNT);

        add_fields(row + source, &source_counts_fields, node->sources[i]);
        add_histogram(row + latency_cell(source), node->sources[i]->load_latency);
    }
    for (size_t i = 0; i < node->n_numa; i++) {
        const Ibs__V1__NumaLoads *numa = node->numa[i];
        count_t *cells = row + numa_cell(topology_find_node(topology, numa->mem_node),
                                         known(numa->locality, LOCALITY_COUNT));

        cells[NUMA_LOADS] += numa->loads;
        cells[NUMA_CYCLES] += numa->load_cycles;
        cells[NUMA_LOADS_WITHOUT_LATENCY] += numa->loads_without_latency;
    }
}

/* Counts that lack a measure which the sum has need a table of their own, to be marked so. */
static int add_nodes(struct summary *summary, struct sampler_summary *to,
                     const Ibs__V1__SamplerWindow *sampler, uint32_t measures)
{
    bool is_alike = to->info.measures == measures;
    struct node_counts *counts = is_alike ? to->nodes : node_counts_new(to->nodes->node_count);

    if (!counts)
        return -ENOMEM;
    for (size_t n = 0; n < sampler->n_nodes; n++)
        add_node(counts, summary->topology, sampler->nodes[n]);
    if (is_alike)
        return 0;

    int err = summary_add_nodes(summary, to, counts, summary->topology, measures, ANY_NODE);

    free(counts);
    return err;
}

/* It stops at the ends of what the type can hold, since the numbers come from outside. */
int64_t window_end_ns(const Ibs__V1__Window *window)
{
    int64_t end;

    return __builtin_add_overflow(window->start_unix_nano, window->duration_nano, &end) ? INT64_MAX
                                                                                        : end;
}

static void add_time(struct sampler_summary *to, const Ibs__V1__Window *window,
                     const Ibs__V1__SamplerWindow *sampler)
{
    struct window_coverage coverage = {
        window->duration_nano,
        {.wanted = sampler->wanted_cpus, .attached = sampler->attached_cpus},
        .measures_run_time = to->info.measures & BIT(MEASURES_RUN_TIME)};

    for (size_t n = 0; n < sampler->n_nodes; n++) {
        coverage.running_ns += sampler->nodes[n]->running_nano;
        coverage.samples += sampler->nodes[n]->samples;
        coverage.lost += sampler->nodes[n]->lost_samples;
    }

    struct sampled_time time = sampled_time_of(&coverage);

    sampled_time_add(&to->time, &time);
    sampler_summary_add_span(to, window->start_unix_nano, window_end_ns(window));
}

static int add_sampler(struct summary *summary, const Ibs__V1__Window *window,
                       const Ibs__V1__SamplerWindow *sampler, const struct host_info *host)
{
    struct sampler_info info = info_of(sampler, &host->cpu);
    struct sampler_summary *to;
    int err = meet_nodes(summary, sampler);

    if (!err && !summary_fits(summary->sampler_count + !summary_find_sampler(summary, info.name),
                              summary->topology ? summary->topology->node_count : 0))
        err = -EFBIG;
    if (!err)
        err = summary_add_sampler(summary, &info, &to);
    if (err)
        return err;
    /* One that a reload has dropped stays in each window, but wants no CPU. Nor does a replay's. */
    if (sampler->wanted_cpus || host->is_replay)
        add_time(to, window, sampler);
    return add_nodes(summary, to, sampler, info.measures);
}

int window_decode(struct summary *summary, const Ibs__V1__Window *window,
                  const struct host_info *host, struct pending_groups *pending)
{
    int err = window_is_sound(window) ? 0 : -EBADMSG;

    if (err)
        return err;
    for (size_t i = 0; !err && i < window->n_samplers; i++)
        err = add_sampler(summary, window, window->samplers[i], host);
    if (!err)
        err = readings_decode(&summary->readings, window);
    if (!err && pending)
        err = groups_decode(summary, window, pending);
    summary_add_span(summary, window->start_unix_nano, window_end_ns(window));
    summary->duration_ns += window->duration_nano;
    return err;
}
