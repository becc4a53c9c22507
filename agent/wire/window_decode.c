#include "agent/wire/window_decode.h"

#include <stdlib.h>

#include "agent/collect/recorded.h"
#include "agent/wire/groups_decode.h"
#include "agent/wire/readings.h"
#include "agent/wire/window_fields.h"
#include "collectors/base/bytes.h"
#include "collectors/ibs/unit.h"

static bool histogram_is_sound(const Ibs__V1__Histogram *histogram)
{
    for (size_t i = 0; histogram && i < histogram->n_indexes; i++)
        if (histogram->indexes[i] >= HISTOGRAM_BUCKETS)
            return false;
    return !histogram || histogram->n_indexes == histogram->n_counts;
}

bool saved_window_is_sound(const Ibs__V1__Window *window)
{
    bool is_sound = window->sequence > 0;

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

/* The name and the CPU say which zeros an IBS sampler would have shown. */
static struct sampler_info info_of(const Ibs__V1__SamplerWindow *sampler,
                                   const struct cpu_model *cpu)
{
    const char *name = sampler->sampler;
    struct ibs_quirks quirks = ibs_quirks_of(cpu);
    struct sampler_info info = {0};

    for (unsigned unit = 0; cpu->family && unit < IBS_UNIT_COUNT; unit++) {
        struct ibs_settings settings = {
            .unit = unit, .l3_miss_only = strstr(name, "_l3miss") || strstr(name, "_ldlat")};

        if (strncmp(name, ibs_unit_name(unit), strlen(ibs_unit_name(unit))) == 0)
            info = ibs_sampler_info(&settings, &quirks, quirks.usual_caps);
    }
    snprintf(info.name, sizeof(info.name), "%s", name);
    info.period = sampler->period;
    info.measures = BIT(MEASURES_SAMPLES);
    for (size_t i = 0; i < sampler->n_measures; i++)
        if ((unsigned)sampler->measures[i] < MEASURE_COUNT)
            info.measures |= BIT(sampler->measures[i]);
    return info;
}

/* Hotplug may have brought it after the host was described. */
static int make_node_known(struct aggregator *aggregator, int32_t id)
{
    struct topology *topology = aggregator->topology;

    if (id < 0 || topology_find_node(topology, id) != NODE_UNKNOWN)
        return 0;
    free(topology->distances);
    topology->distances = NULL;

    int index = topology_add_node(topology, id);

    return index < 0 ? index : recorded_set_topology(aggregator, topology);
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

static int add_node(struct aggregator *aggregator, struct account *account,
                    const Ibs__V1__NodeWindow *node)
{
    int err = make_node_known(aggregator, node->cpu_node);

    for (size_t i = 0; !err && i < node->n_numa; i++)
        err = make_node_known(aggregator, node->numa[i]->mem_node);
    if (err)
        return err;

    count_t *row = node_counts_edit_row(account->window,
                                        topology_find_node(aggregator->topology, node->cpu_node));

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
        count_t *cells = row + numa_cell(topology_find_node(aggregator->topology, numa->mem_node),
                                         known(numa->locality, LOCALITY_COUNT));

        cells[NUMA_LOADS] += numa->loads;
        cells[NUMA_CYCLES] += numa->load_cycles;
    }
    return 0;
}

int saved_window_add(struct aggregator *aggregator, const struct cpu_model *cpu,
                     const Ibs__V1__Window *window)
{
    int err = readings_decode(&aggregator->readings, window);

    for (size_t s = 0; !err && s < window->n_samplers; s++) {
        const Ibs__V1__SamplerWindow *sampler = window->samplers[s];
        struct sampler_info info = info_of(sampler, cpu);
        struct account *account;

        err = recorded_account(aggregator, &info, &account);
        for (size_t n = 0; !err && n < sampler->n_nodes; n++)
            err = add_node(aggregator, account, sampler->nodes[n]);
    }
    return err ? err : groups_decode(aggregator, window);
}
