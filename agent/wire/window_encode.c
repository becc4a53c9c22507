#include "agent/wire/window_encode.h"

#include "agent/base/message.h"
#include "agent/wire/groups_decode.h"
#include "agent/wire/readings.h"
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
        }
    }
}

static void add_nodes(struct arena *arena, Ibs__V1__SamplerWindow *sampler,
                      const struct node_counts *node_counts, const struct topology *topology)
{
    sampler->nodes = message_array(arena, topology->node_count);
    for (uint16_t index = 0; index < topology->node_count; index++) {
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

static void add_sampler(struct arena *arena, Ibs__V1__Window *window, const struct account *account)
{
    Ibs__V1__SamplerWindow *sampler =
        MESSAGE_APPEND(arena, window, samplers, ibs__v1__sampler_window);

    if (!sampler)
        return;
    sampler->sampler = (char *)account->info.name;
    sampler->period = account->info.period;
    sampler->wanted_cpus = account->cpus.wanted;
    sampler->attached_cpus = account->cpus.attached;
    sampler->excluded_cpus = account->cpus.excluded;
    sampler->silent_cpus = account->cpus.silent;
    sampler->measures = arena_take(arena, MEASURE_COUNT, sizeof(*sampler->measures));
    for (unsigned measure = MEASURES_SAMPLES + 1; sampler->measures && measure < MEASURE_COUNT;
         measure++)
        if (account->info.measures & BIT(measure))
            sampler->measures[sampler->n_measures++] = (Ibs__V1__Measure)measure;
    add_nodes(arena, sampler, account->window, account->aggregator->topology);
}

static void add_health(struct arena *arena, Ibs__V1__Window *window, const struct status *status)
{
    window->health = message_array(arena, COLLECTOR_COUNT);
    for (unsigned collector = 0; collector < COLLECTOR_COUNT; collector++) {
        const struct collector_status *from = &status->collectors[collector];
        Ibs__V1__CollectorHealth *health =
            from->backend ? MESSAGE_APPEND(arena, window, health, ibs__v1__collector_health) : NULL;

        if (!health)
            continue;
        health->collector = (char *)collector_name(collector);
        health->backend = (char *)from->backend;
        health->state = (char *)health_state_name(from->health.state);
        health->reason = (char *)from->health.reason;
    }
}

struct frame *window_frame(const struct aggregator *aggregator, const struct window_time *time,
                           const char *run_id)
{
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Window window = IBS__V1__WINDOW__INIT;
    struct arena arena = {0};

    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_WINDOW;
    message.window = &window;
    window.run_id = (char *)run_id;
    window.sequence = aggregator->sequence + 1;
    window.start_unix_nano = time->start_wall_ns;
    window.duration_nano = (uint64_t)time->duration_ns;
    add_health(&arena, &window, &aggregator->status);
    window.samplers = message_array(&arena, aggregator->account_count);
    for (size_t i = 0; i < aggregator->account_count; i++)
        add_sampler(&arena, &window, aggregator->accounts[i]);
    groups_encode(&arena, &window, aggregator);
    readings_encode(&arena, &window, &aggregator->readings);

    struct frame *frame = arena.failed ? NULL : frame_of_message(&message.base);

    arena_free(&arena);
    return frame;
}
