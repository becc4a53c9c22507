#include "agent/wire/window_encode.h"

#include "agent/base/message.h"
#include "agent/wire/window_fields.h"
#include "ibs/v1/telemetry.pb-c.h"

static void copy_cells(void *message, const struct window_fields *table, const count_t *cells)
{
    for (size_t i = 0; i < table->count; i++) {
        uint64_t value = count_narrow(cells[table->fields[i].cell]);

        memcpy((char *)message + table->fields[i].offset, &value, sizeof(value));
    }
}

static Ibs__V1__Histogram *encode_histogram(struct arena *arena, const count_t *cells)
{
    count_t count = histogram_count(cells);
    Ibs__V1__Histogram *histogram =
        count ? message_new(arena, &ibs__v1__histogram__descriptor) : NULL;
    size_t filled = 0;

    if (!histogram)
        return NULL;
    for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        filled += cells[HISTOGRAM_FIRST + bucket] != 0;
    histogram->count = count_narrow(count);
    histogram->sum = count_narrow(cells[HISTOGRAM_SUM]);
    histogram->zero_count = count_narrow(cells[HISTOGRAM_ZERO]);
    histogram->indexes = arena_take(arena, filled, sizeof(*histogram->indexes));
    histogram->counts = arena_take(arena, filled, sizeof(*histogram->counts));
    for (uint32_t bucket = 0; !arena->failed && bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (cells[HISTOGRAM_FIRST + bucket]) {
            histogram->indexes[histogram->n_indexes++] = bucket;
            histogram->counts[histogram->n_counts++] =
                count_narrow(cells[HISTOGRAM_FIRST + bucket]);
        }
    }
    return histogram;
}

static void add_sources(struct arena *arena, Ibs__V1__NodeWindow *node, const count_t *row)
{
    node->sources = message_array(arena, SOURCE_COUNT);
    for (unsigned source = 0; source < SOURCE_COUNT; source++) {
        count_t samples = 0;

        for (unsigned op = OP_LOAD; op < OP_COUNT; op++)
            samples += row[memory_cell(CELL_MEMORY_SAMPLES, op, source)];

        Ibs__V1__SourceCounts *counts =
            samples ? MESSAGE_APPEND(arena, node, sources, ibs__v1__source_counts) : NULL;

        if (!counts)
            continue;
        counts->source = (Ibs__V1__Source)source;
        copy_cells(counts, &source_counts_fields, row + source);
        counts->load_latency = encode_histogram(arena, row + latency_cell(source));
    }
}

static void add_numa(struct arena *arena, Ibs__V1__NodeWindow *node, const count_t *row,
                     const struct topology *topology)
{
    node->numa = message_array(arena, (size_t)topology->node_count * LOCALITY_COUNT);
    for (unsigned mem_node = 0; mem_node < topology->node_count; mem_node++) {
        for (unsigned locality = 0; locality < LOCALITY_COUNT; locality++) {
            const count_t *cells = row + numa_cell(mem_node, locality);
            Ibs__V1__NumaLoads *loads =
                cells[NUMA_LOADS] ? MESSAGE_APPEND(arena, node, numa, ibs__v1__numa_loads) : NULL;

            if (!loads)
                continue;
            loads->mem_node = topology->nodes[mem_node].id;
            loads->locality = (Ibs__V1__Locality)locality;
            loads->loads = count_narrow(cells[NUMA_LOADS]);
            loads->load_cycles = count_narrow(cells[NUMA_CYCLES]);
            loads->loads_without_latency = count_narrow(cells[NUMA_LOADS_WITHOUT_LATENCY]);
        }
    }
}

static void add_nodes(struct arena *arena, Ibs__V1__SamplerWindow *sampler,
                      const struct node_counts *node_counts, const struct topology *topology)
{
    sampler->nodes = message_array(arena, node_counts->node_count);
    for (uint16_t index = 0; index < node_counts->node_count; index++) {
        const count_t *row = node_counts_row(node_counts, index);
        Ibs__V1__NodeWindow *node =
            node_counts_row_is_used(row)
                ? MESSAGE_APPEND(arena, sampler, nodes, ibs__v1__node_window)
                : NULL;

        if (!node)
            continue;
        node->cpu_node = topology->nodes[index].id;
        copy_cells(node, &node_window_fields, row);
        node->fetch_latency = encode_histogram(arena, row + CELL_FETCH_LATENCY);
        add_sources(arena, node, row);
        add_numa(arena, node, row, topology);
    }
}

void window_begin(struct window_encoder *encoder, struct arena *arena, size_t sampler_count,
                  size_t group_count)
{
    *encoder = (struct window_encoder){arena, IBS__V1__WINDOW__INIT};
    encoder->window.samplers = message_array(arena, sampler_count);
    encoder->window.cgroups = message_array(arena, group_count);
}

void window_add_status(struct window_encoder *encoder, const struct status *status)
{
    encoder->window.health = message_array(encoder->arena, status->count);
    for (size_t i = 0; i < status->count; i++) {
        const struct status_entry *from = &status->entries[i];
        Ibs__V1__CollectorHealth *health =
            MESSAGE_APPEND(encoder->arena, &encoder->window, health, ibs__v1__collector_health);

        if (!health)
            return;
        health->collector = (char *)from->name;
        health->backend = (char *)from->backend;
        health->state = (char *)health_state_name(from->health.state);
        health->reason = (char *)from->health.reason;
    }
}

void window_add_sampler(struct window_encoder *encoder, const struct sampler_info *info,
                        const struct sampler_cpus *cpus, const struct node_counts *counts,
                        const struct topology *topology)
{
    struct arena *arena = encoder->arena;
    Ibs__V1__SamplerWindow *sampler =
        MESSAGE_APPEND(arena, &encoder->window, samplers, ibs__v1__sampler_window);

    if (!sampler)
        return;
    sampler->sampler = (char *)info->name;
    sampler->period = info->period;
    sampler->wanted_cpus = cpus->wanted;
    sampler->attached_cpus = cpus->attached;
    sampler->excluded_cpus = cpus->excluded;
    sampler->silent_cpus = cpus->silent;
    sampler->measures = arena_take(arena, MEASURE_COUNT, sizeof(*sampler->measures));
    for (unsigned measure = MEASURES_SAMPLES + 1; sampler->measures && measure < MEASURE_COUNT;
         measure++)
        if (info->measures & BIT(measure))
            sampler->measures[sampler->n_measures++] = (Ibs__V1__Measure)measure;
    add_nodes(arena, sampler, counts, topology);
}

Ibs__V1__CgroupWindow *window_add_group(struct window_encoder *encoder,
                                        const struct group_name *name)
{
    Ibs__V1__CgroupWindow *group =
        MESSAGE_APPEND(encoder->arena, &encoder->window, cgroups, ibs__v1__cgroup_window);

    if (!group)
        return NULL;
    group->samplers = message_array(encoder->arena, encoder->window.n_samplers);
    if (name) {
        group->cgroup = (char *)name->label;
        group->type = (char *)group_type_name(name->type);
        group->pod_uid = (char *)name->pod_uid;
        group->pod_name = (char *)name->pod_name;
        group->pod_namespace = (char *)name->pod_namespace;
        group->vm = (char *)name->vm;
        group->slurm_job = (char *)name->slurm_job;
    }
    return group;
}

void window_add_group_counts(struct window_encoder *encoder, Ibs__V1__CgroupWindow *group,
                             const char *sampler, const struct group_counts *counts)
{
    if (!group || !counts->cells[GROUP_SAMPLES])
        return;

    Ibs__V1__CgroupCounts *to =
        MESSAGE_APPEND(encoder->arena, group, samplers, ibs__v1__cgroup_counts);
    uint64_t *numbers = arena_take(encoder->arena, GROUP_CELLS, sizeof(*numbers));

    if (!to || !numbers)
        return;
    for (size_t cell = 0; cell < GROUP_CELLS; cell++)
        numbers[cell] = count_narrow(counts->cells[cell]);
    to->sampler = (char *)sampler;
    to->samples = numbers[GROUP_SAMPLES];
    to->events = numbers[GROUP_EVENTS];
    to->hitm_loads = numbers[GROUP_HITM];
    to->dtlb_lookups = numbers[GROUP_TLB_LOOKUPS];
    to->dtlb_misses = numbers[GROUP_TLB_MISSES];
    to->dtlb_refill_cycles = numbers[GROUP_TLB_REFILL_CYCLES];
    to->small_page_walks = numbers[GROUP_SMALL_WALKS];
    to->small_page_walk_cycles = numbers[GROUP_SMALL_WALK_CYCLES];
    to->loads = numbers + GROUP_LOADS;
    to->load_cycles = numbers + GROUP_CYCLES;
    for (size_t served = 0; served < SERVED_BY_COUNT; served++)
        if (to->loads[served])
            to->n_loads = to->n_load_cycles = served + 1;
}
