#include "tests/unit/test.h"

#include "agent/collect/aggregation/aggregator_attribution.h"
#include "agent/store/window_ring.h"
#include "ibs/v1/telemetry.pb-c.h"

#define NODES 16
#define CPUS_PER_NODE 48

static const struct sampler_info info = {"test",
                                         .measures = BIT(MEASURES_SAMPLES) | BIT(MEASURES_MEMORY)};

/* Indexed by node id + 1, with 0 for unknown. */
struct sums {
    count_t samples[NODES + 1];
    count_t loads[NODES + 1][SOURCE_COUNT];
    count_t cycles[NODES + 1][SOURCE_COUNT];
    count_t numa[NODES + 1][NODES + 1][LOCALITY_COUNT];
};

static struct sample random_sample(uint64_t *seed)
{
    return (struct sample){
        .period = 1 + random_below(seed, UINT64_C(1) << 32),
        .cpu = random_below(seed, NODES * CPUS_PER_NODE + 10),
        .physical_address = random_below(seed, (NODES + 2) * GIB),
        .op = random_below(seed, OP_COUNT),
        .source = random_below(seed, SOURCE_COUNT),
        .has_latency = true,
        .latency_cycles = random_below(seed, 65536),
    };
}

static void model(struct sums *sums, const struct sample *sample, unsigned nodes)
{
    unsigned from = sample->cpu < nodes * CPUS_PER_NODE ? sample->cpu / CPUS_PER_NODE + 1 : 0;
    unsigned to = sample->physical_address / GIB <= nodes ? sample->physical_address / GIB : 0;
    unsigned apart = (from - 1) / 2 == (to - 1) / 2 ? LOCALITY_SAME_SOCKET : LOCALITY_CROSS_SOCKET;
    unsigned locality = from == to ? LOCALITY_LOCAL : apart;

    sums->samples[from]++;
    if (sample->op != OP_LOAD)
        return;
    sums->loads[from][sample->source] += sample->period;
    sums->cycles[from][sample->source] += (count_t)sample->period * sample->latency_cycles;
    if (sample->source >= SOURCE_LOCAL_DRAM && sample->source <= SOURCE_PMEM)
        sums->numa[from][to][from && to ? locality : LOCALITY_UNKNOWN] += sample->period;
}

static void add_node_window(struct sums *sums, const Ibs__V1__NodeWindow *node)
{
    int from = node->cpu_node + 1;

    sums->samples[from] += node->samples;
    for (size_t i = 0; i < node->n_sources; i++) {
        const Ibs__V1__SourceCounts *counts = node->sources[i];

        sums->loads[from][counts->source] += counts->loads;
        sums->cycles[from][counts->source] += counts->load_latency ? counts->load_latency->sum : 0;
    }
    for (size_t i = 0; i < node->n_numa; i++)
        sums->numa[from][node->numa[i]->mem_node + 1][node->numa[i]->locality] +=
            node->numa[i]->loads;
}

static void add_frame(struct sums *sums, struct publisher *publisher, uint64_t sequence)
{
    struct publisher_range range;
    struct frame *frame = publisher_window(publisher, sequence, &range);
    Ibs__V1__StreamMessage *message = ibs__v1__stream_message__unpack(
        NULL, frame->size - FRAME_HEADER_SIZE, frame->bytes + FRAME_HEADER_SIZE);

    assert_int_equal(message->window->sequence, sequence);
    for (size_t i = 0; i < message->window->samplers[0]->n_nodes; i++)
        add_node_window(sums, message->window->samplers[0]->nodes[i]);
    ibs__v1__stream_message__free_unpacked(message, NULL);
    frame_unref(frame);
}

static void read_totals(struct sums *sums, struct publisher *publisher)
{
    struct snapshot *snapshot = publisher_snapshot(publisher);
    const struct node_counts *node_counts = snapshot->totals.samplers[0].nodes;

    for (uint16_t from = 0; from < node_counts->node_count; from++) {
        const count_t *row = node_counts_row(node_counts, from);

        sums->samples[from] = row[CELL_SAMPLES];
        for (unsigned source = 0; source < SOURCE_COUNT; source++) {
            sums->loads[from][source] = row[memory_cell(CELL_MEMORY_OPS, OP_LOAD, source)];
            sums->cycles[from][source] = row[latency_cell(source) + HISTOGRAM_SUM];
        }
        for (unsigned to = 0; to < node_counts->node_count; to++)
            for (unsigned locality = 0; locality < LOCALITY_COUNT; locality++)
                sums->numa[from][to][locality] = row[numa_cell(to, locality) + NUMA_LOADS];
    }
    snapshot_unref(snapshot);
}

static struct {
    struct run_info run;
    struct topology *topology;
    struct aggregator *aggregator;
    struct publisher *publisher;
    uint64_t sequence;
} host;

static struct sample_sink start(unsigned nodes)
{
    host.topology = test_topology(NULL, nodes, CPUS_PER_NODE);
    host.publisher = publisher_new(5 * NS_PER_SECOND, SIZE_MAX);
    host.aggregator = aggregator_new(&host.run, host.topology, host.publisher);
    host.sequence = 0;
    aggregator_set_status(host.aggregator, &(struct status){0});
    return sampler_counts_sink(aggregator_open_sampler(host.aggregator, &info));
}

static void close_window(void)
{
    struct window_time time = {0, NS_PER_SECOND, (int64_t)++host.sequence * NS_PER_SECOND};

    assert_true(aggregator_close_window(host.aggregator, &time));
}

static void stop(void)
{
    aggregator_free(host.aggregator);
    publisher_free(host.publisher);
    topology_unref(host.topology);
}

TEST(windows_add_up_to_the_totals_while_nodes_are_added)
{
    static struct sums expected, streamed, totals;
    unsigned nodes = 1;
    struct sample_sink sink = start(nodes);
    uint64_t seed = 5;

    for (int step = 0; step < 60000; step++) {
        struct sample sample = random_sample(&seed);

        sink.samples(sink.context, &sample, 1);
        model(&expected, &sample, nodes);
        if (nodes < NODES && random_below(&seed, 2000) == 0) {
            struct topology *grown = test_topology(host.topology, ++nodes, CPUS_PER_NODE);

            assert_int_equal(aggregator_set_topology(host.aggregator, grown), 0);
            topology_unref(host.topology);
            host.topology = grown;
        }
        if (random_below(&seed, 300) == 0) {
            close_window();
            add_frame(&streamed, host.publisher, host.sequence);
            read_totals(&totals, host.publisher);
            assert_memory_equal(&streamed, &expected, sizeof(expected));
            assert_memory_equal(&totals, &expected, sizeof(expected));
        }
    }
    assert_true(totals.samples[NODES] > 0); /* CPUs 720 to 767 */
    stop();
}

static void count_dram_loads(const struct sample_sink *sink, int count, uint64_t period,
                             uint32_t latency)
{
    struct sample sample = {.period = period,
                            .op = OP_LOAD,
                            .source = SOURCE_LOCAL_DRAM,
                            .has_latency = true,
                            .latency_cycles = latency};

    for (int i = 0; i < count; i++)
        sink->samples(sink->context, &sample, 1);
}

TEST(totals_pass_2_to_the_64_without_wrapping)
{
    static struct sums totals;
    struct sample_sink sink = start(1);

    for (int window = 0; window < 10; window++) {
        count_dram_loads(&sink, 1, BIT64(50), 1 << 13);
        close_window();
    }
    read_totals(&totals, host.publisher);
    assert_true(totals.cycles[1][SOURCE_LOCAL_DRAM] == (count_t)5 << 64);
    stop();
}

static struct peak peak_of(struct publisher *publisher)
{
    struct snapshot *snapshot = publisher_snapshot(publisher);
    struct peak peak = snapshot->samplers[0].peaks[1];

    snapshot_unref(snapshot);
    return peak;
}

TEST(sparse_windows_are_joined_into_the_shortest_stretches_with_30_samples)
{
    struct sample_sink sink = start(1);

    for (int window = 0; window < 40; window++) {
        bool is_burst = window >= 20 && window < 23;

        count_dram_loads(&sink, is_burst ? 10 : 3, 1000, is_burst ? 900 : 300);
        close_window();
        if (window < 20)
            assert_int_equal(peak_of(host.publisher).loads_per_second, window < 9 ? 0 : 3000);
    }
    assert_int_equal(peak_of(host.publisher).loads_per_second, 10000);
    assert_int_equal(peak_of(host.publisher).latency_cycles, 900);
    /* Thirty samples that take longer than a minute are no peak. */
    for (int window = 0; window < 300; window++) {
        count_dram_loads(&sink, window % 3 == 0, 1000, 300);
        close_window();
    }
    assert_int_equal(peak_of(host.publisher).loads_per_second, 0);
    stop();
}

TEST(a_peak_needs_30_samples_and_lasts_a_minute)
{
    struct sample_sink sink = start(1);

    count_dram_loads(&sink, 29, 1000000, 9000);
    close_window();
    assert_int_equal(peak_of(host.publisher).loads_per_second, 0);
    count_dram_loads(&sink, 30, 1000, 800);
    close_window();
    count_dram_loads(&sink, 50, 1000, 300);
    for (int window = 0; window < 60; window++)
        close_window();
    assert_int_equal(peak_of(host.publisher).loads_per_second, 50000);
    assert_int_equal(peak_of(host.publisher).latency_cycles, 800);
    close_window();
    assert_int_equal(peak_of(host.publisher).latency_cycles, 300);
    close_window();
    assert_int_equal(peak_of(host.publisher).latency_cycles, 0);
    stop();
}

static struct instant at_ms(int64_t monotonic, int64_t wall)
{
    return (struct instant){monotonic * NS_PER_MS, wall * NS_PER_MS, 0};
}

TEST(windows_end_on_wall_clock_multiples_and_a_step_realigns_the_next)
{
    struct schedule schedule;

    schedule_init(&schedule, NS_PER_SECOND, at_ms(100, 50300));
    assert_int_equal(schedule.deadline_ns, 800 * NS_PER_MS);

    /* The wall clock went back by 20.25 s meanwhile. */
    struct window_time first = schedule_window(&schedule, at_ms(802, 30752));

    assert_int_equal(first.start_wall_ns, 50300 * NS_PER_MS);
    assert_int_equal(first.duration_ns, 702 * NS_PER_MS);
    schedule_advance(&schedule, at_ms(802, 30752));
    assert_int_equal(schedule.deadline_ns, 1050 * NS_PER_MS);
    assert_int_equal(schedule_window(&schedule, at_ms(1050, 31000)).start_wall_ns,
                     30752 * NS_PER_MS);

    /* A stall that ends just before a boundary leaves no sliver. */
    schedule_advance(&schedule, at_ms(9040, 38990));
    assert_int_equal(schedule.deadline_ns, 10050 * NS_PER_MS);
}

static void take_reading(const struct reading_type *type, int64_t place, struct reading_value value)
{
    struct reading_sink sink = aggregator_reading_sink(host.aggregator);

    sink.take(sink.context, &(struct reading_key){type, place, "anon", .scale = 1}, &value);
}

TEST(readings_past_the_limit_are_counted)
{
    start(1);
    for (int i = 0; i <= READING_LIMIT + 3; i++)
        take_reading(&event_readings, i % (READING_LIMIT + 3), (struct reading_value){{1, 1, 1}});

    struct snapshot *snapshot = aggregator_snapshot(host.aggregator);

    assert_int_equal(snapshot->readings_dropped, 3);
    snapshot_unref(snapshot);
    stop();
}

static void name_cgroup(uint64_t id, const char *label)
{
    struct group_name *name = group_name_new(&(struct group_name){.label = label});

    aggregator_name_cgroup(host.aggregator, id, name);
    group_name_unref(name);
}

static double level_of(const char *label)
{
    struct snapshot *snapshot = aggregator_snapshot(host.aggregator);
    double level = -1;

    for (size_t i = 0; i < snapshot->totals.readings.count; i++)
        if (strcmp(snapshot->totals.readings.items[i].group->label, label) == 0)
            level = snapshot->totals.readings.items[i].level;
    snapshot_unref(snapshot);
    return level;
}

TEST(a_cgroups_reading_counts_for_its_group_while_that_has_series)
{
    static const struct reading_type memory = {"memory", .is_level = true, SCOPE_GROUP};
    const struct sampler_info with_groups = {"groups", .measures = BIT(MEASURES_CGROUPS)};

    start(1);
    aggregator_start_attribution(host.aggregator, &(struct attribution_limits){1},
                                 (struct instant){0});

    struct sample_sink sink =
        sampler_counts_sink(aggregator_open_sampler(host.aggregator, &with_groups));

    for (uint64_t id = 1; id <= 3; id++)
        sink.samples(sink.context, &(struct sample){.period = 1, .cgroup_id = id}, 1);
    close_window();
    name_cgroup(1, "/db");
    name_cgroup(2, "/db");
    name_cgroup(3, "/beyond-the-limit");
    for (int64_t id = 1; id <= 4; id++)
        take_reading(&memory, id, (struct reading_value){.level = (double)(10 * id)});
    close_window();
    assert_true(level_of("/db") == 30 && level_of("other") == 30 && level_of("unknown") == 40);

    struct group_name *db = aggregator_group_of(host.aggregator, 1);

    aggregator_retire_group(host.aggregator, db, true, INT64_MAX);
    group_name_unref(db);
    close_window();
    assert_true(level_of("/db") == -1);
    stop();
}

static void append(struct window_ring *ring, size_t size)
{
    static const uint8_t zeros[4096];

    assert_int_equal(window_ring_reserve(ring), 0);
    window_ring_append(ring, frame_of_bytes((ring->newest + 1) % 256, zeros, size), NS_PER_SECOND);
}

TEST(the_history_keeps_to_both_limits_and_always_has_the_newest)
{
    struct window_ring ring = {.max_ns = 100 * NS_PER_SECOND, .max_bytes = 20000};

    for (int i = 0; i < 250; i++)
        append(&ring, 10);
    assert_int_equal(window_ring_oldest(&ring), 151);
    for (uint64_t sequence = 0; sequence < 260; sequence++) {
        struct frame *frame = window_ring_get(&ring, sequence);

        assert_int_equal(frame ? frame->bytes[0] : 0,
                         sequence > 150 && sequence <= 250 ? sequence : 0);
        frame_unref(frame);
    }
    for (int i = 0; i < 10; i++)
        append(&ring, 4000);
    assert_int_equal(ring.count, 4);
    ring.max_bytes = 0;
    append(&ring, 10);
    assert_int_equal(window_ring_oldest(&ring), 261);
    window_ring_free(&ring);
}

RUN_TESTS(CASE(windows_add_up_to_the_totals_while_nodes_are_added),
          CASE(totals_pass_2_to_the_64_without_wrapping),
          CASE(sparse_windows_are_joined_into_the_shortest_stretches_with_30_samples),
          CASE(a_peak_needs_30_samples_and_lasts_a_minute),
          CASE(windows_end_on_wall_clock_multiples_and_a_step_realigns_the_next),
          CASE(a_cgroups_reading_counts_for_its_group_while_that_has_series),
          CASE(readings_past_the_limit_are_counted),
          CASE(the_history_keeps_to_both_limits_and_always_has_the_newest))
