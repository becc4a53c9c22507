/*
 * A host on a fake clock, to which everything happens. Rings, samplers and tables are the real
 * ones.
 */
#include "tests/unit/test.h"

#include <stdio.h>

#include "agent/collect/aggregation/aggregator_attribution.h"
#include "agent/render/metrics/metrics.h"
#include "ibs/v1/telemetry.pb-c.h"
#include "tests/unit/memory_reader.h"

#define CPUS 8
#define RING_BYTES 4096
#define STEPS 4000

struct counts {
    uint64_t samples, lost, invalid, events;
};

static struct {
    uint64_t seed, period, first_cgroup;
    struct instant now;
    struct schedule schedule;
    struct run_info run;
    struct aggregator *aggregator;
    struct publisher *publisher;
    size_t group_limit;
    struct sampler sampler;
    struct cpuset online;
    struct memory_reader *readers[CPUS];
    uint64_t unreported_losses[CPUS];
    bool is_paused;
    int64_t stalled_until_ns, covered_ns;
    struct counts truth, windows, totals;
} world;

static struct sample_sink sink_of(const struct cpu_reader *reader)
{
    return sampler_counts_sink(aggregator_open_sampler(world.aggregator, reader->info));
}

static void drain(void *context, struct cpu_reader *reader)
{
    struct sample_sink sink = sink_of(reader);

    (void)context;
    reader->ops->drain(reader, &sink);
}

static void drain_ring(struct cpu_reader *reader, const struct sample_sink *sink)
{
    ring_reader_drain(&((struct memory_reader *)reader)->reader, sink);
    sink->coverage(sink->context, reader->cpu,
                   &(struct coverage){.lost = world.unreported_losses[reader->cpu]});
    world.unreported_losses[reader->cpu] = 0;
}

static bool check(struct cpu_reader *reader, int64_t now_ns, struct coverage *coverage)
{
    (void)now_ns;
    (void)coverage;
    return world.readers[reader->cpu] == (struct memory_reader *)reader;
}

static void stop(struct cpu_reader *reader)
{
    world.readers[reader->cpu] = NULL;
}

static void close_reader(struct cpu_reader *reader)
{
    memory_reader_free((struct memory_reader *)reader);
    free(reader);
}

static struct cpu_reader *open_reader(const struct backend *backend, uint32_t cpu, int64_t now_ns,
                                      struct health *why)
{
    static const struct cpu_reader_ops ops = {drain_ring, check, stop, close_reader, NULL};
    struct memory_reader *reader = world.readers[cpu] = malloc(sizeof(*reader));

    (void)backend, (void)now_ns, (void)why;
    memory_reader_init(reader, cpu, RING_BYTES);
    reader->base.ops = &ops;
    return &reader->base;
}

static int adopt(void *context, struct cpu_reader *reader)
{
    (void)context, (void)reader;
    return 0;
}

static void cover(void *context, struct cpu_reader *reader, const struct coverage *coverage)
{
    struct sample_sink sink = sink_of(reader);

    (void)context;
    sink.coverage(sink.context, reader->cpu, coverage);
}

static bool one_in(uint64_t count)
{
    return random_below(&world.seed, count) == 0;
}

static void produce(uint32_t cpu)
{
    struct op_record record = test_op_record(
        world.period, 3, 0x160081 | random_below(&world.seed, 900) << 32, GIB + cpu * GIB / 2);
    bool is_corrupt = one_in(50);

    record.ctl = is_corrupt ? 0 : record.ctl;
    if (!memory_reader_write(world.readers[cpu], &record,
                             world.first_cgroup + random_below(&world.seed, 12))) {
        world.unreported_losses[cpu]++;
        world.truth.lost++;
        return;
    }
    world.truth.invalid += is_corrupt;
    world.truth.samples += !is_corrupt;
    world.truth.events += is_corrupt ? 0 : world.period;
}

static void add_newest_window(void)
{
    struct publisher_range range = publisher_range(world.publisher);
    struct frame *frame = publisher_window(world.publisher, range.newest, &range);
    Ibs__V1__StreamMessage *message = ibs__v1__stream_message__unpack(
        NULL, frame->size - FRAME_HEADER_SIZE, frame->bytes + FRAME_HEADER_SIZE);
    const Ibs__V1__Window *window = message->window;
    uint64_t samples = world.windows.samples;

    for (size_t i = 0; window->n_samplers && i < window->samplers[0]->n_nodes; i++) {
        const Ibs__V1__NodeWindow *node = window->samplers[0]->nodes[i];

        world.windows.samples += node->samples;
        world.windows.lost += node->lost_samples;
        world.windows.invalid += node->invalid_samples;
        world.windows.events += node->user_events;
    }
    for (size_t i = 0; i < window->n_cgroups; i++)
        samples += window->cgroups[i]->n_samplers ? window->cgroups[i]->samplers[0]->samples : 0;
    assert_int_equal(samples, world.windows.samples);
    world.covered_ns += (int64_t)window->duration_nano;
    ibs__v1__stream_message__free_unpacked(message, NULL);
    frame_unref(frame);
}

static void read_totals(void)
{
    struct snapshot *snapshot = publisher_snapshot(world.publisher);
    const struct node_counts *node_counts =
        snapshot->sampler_count ? snapshot->totals.samplers[0].nodes : NULL;

    world.totals = (struct counts){0};
    for (uint16_t node = 0; node_counts && node < node_counts->node_count; node++) {
        world.totals.samples += node_counts_row(node_counts, node)[CELL_SAMPLES];
        world.totals.lost += node_counts_row(node_counts, node)[CELL_LOST_SAMPLES];
        world.totals.invalid += node_counts_row(node_counts, node)[CELL_INVALID_SAMPLES];
        world.totals.events += node_counts_row(node_counts, node)[CELL_EVENTS + MODE_USER];
    }
    assert_true(snapshot->totals.group_count <= world.group_limit + 2);
    snapshot_unref(snapshot);
}

/* Windows cannot be negative, so totals that equal their sum never fall. */
static void tick(void)
{
    struct window_time time = schedule_window(&world.schedule, world.now);

    sampler_visit_readers(&world.sampler, drain);
    assert_true(aggregator_close_window(world.aggregator, &time));
    schedule_advance(&world.schedule, world.now);
    assert_int_equal((world.schedule.deadline_ns - world.now.monotonic_ns + world.now.wall_ns) %
                         world.schedule.length_ns,
                     0);
    add_newest_window();
    read_totals();
    assert_memory_equal(&world.totals, &world.windows, sizeof(world.totals));
    assert_int_equal(world.covered_ns, world.now.monotonic_ns);
}

static void name_some_cgroups(void)
{
    static struct attribution_batch batch;
    struct sample_queue queue = {0};
    char label[24];

    assert_true(aggregator_take_batch(world.aggregator, &queue, &batch));
    for (size_t i = 0; i < batch.id_count; i++) {
        if (!one_in(3))
            continue;
        snprintf(label, sizeof(label), "/%u", (unsigned)batch.ids[i] / 2);

        struct group_name *name = group_name_new(&(struct group_name){.label = label});

        aggregator_name_cgroup(world.aggregator, batch.ids[i], one_in(10) ? NULL : name);
        group_name_unref(name);
    }
    sample_queue_free(&queue);
    free(batch.samplers);
}

static void reload(void)
{
    sampler_detach(&world.sampler, world.now.monotonic_ns);
    world.period = 1 + random_below(&world.seed, 2000000000);
    world.schedule.length_ns = NS_PER_SECOND * (1 + (int64_t)random_below(&world.seed, 3));
    world.group_limit = 1 + random_below(&world.seed, 8);
    aggregator_regroup(world.aggregator, world.group_limit, true);
}

static void disturb(void)
{
    uint32_t cpu = random_below(&world.seed, CPUS);
    struct cpuset one = {0};

    cpuset_add(&one, cpu);
    if (one_in(30)) {
        world.readers[cpu] = NULL; /* offline, and perhaps back before the next sweep */
        cpuset_subtract(&world.online, &one);
    }
    if (one_in(3))
        cpuset_add(&world.online, cpu);
    if (one_in(200))
        world.now.wall_ns +=
            NS_PER_SECOND * ((int64_t)random_below(&world.seed, 7200) - 3600) + 37 * NS_PER_MS;
    if (one_in(500)) { /* a suspend */
        world.now.wall_ns += 3600 * NS_PER_SECOND;
        sampler_detach(&world.sampler, world.now.monotonic_ns);
    }
    if (one_in(300))
        world.stalled_until_ns = world.now.monotonic_ns + 20 * NS_PER_SECOND;
    if (one_in(300))
        reload();
    world.is_paused ^= one_in(world.is_paused ? 20 : 300);
    world.first_cgroup += one_in(10);
}

static void step(void)
{
    int64_t passed_ns = (int64_t)random_below(&world.seed, 300 * NS_PER_MS);
    const struct sweep sweep = {world.now.monotonic_ns += passed_ns, &world.online, CPUS};

    world.now.wall_ns += passed_ns;
    disturb();
    for (uint32_t cpu = 0; cpu < CPUS; cpu++)
        for (uint64_t count = random_below(&world.seed, 6); world.readers[cpu] && count; count--)
            produce(cpu);
    if (world.now.monotonic_ns < world.stalled_until_ns)
        return;
    if (world.is_paused)
        sampler_pause(&world.sampler, &sweep, &(struct health){HEALTH_PAUSED, "lease", "", ""});
    else if (one_in(4))
        sampler_sweep(&world.sampler, &sweep);
    name_some_cgroups();
    if (world.now.monotonic_ns >= world.schedule.deadline_ns)
        tick();
}

TEST(all_that_was_produced_is_accepted_lost_or_invalid_and_windows_add_up)
{
    const struct backend backend = {.obstacle = HEALTH_OK, .open = open_reader};
    const struct reader_owner host = {adopt, cover, drain};
    struct topology *topology = test_topology(NULL, 4, CPUS / 4);

    for (uint64_t seed = 1; seed <= 5; seed++) {
        memset(&world, 0, sizeof(world));
        world.seed = world.period = world.first_cgroup = seed;
        world.now.wall_ns = 1800000000 * NS_PER_SECOND;
        schedule_init(&world.schedule, NS_PER_SECOND, world.now);
        world.publisher = publisher_new(10 * NS_PER_SECOND, SIZE_MAX);
        world.aggregator = aggregator_new(&world.run, topology, world.publisher);
        world.group_limit = 4;
        aggregator_start_attribution(world.aggregator, &(struct attribution_limits){4}, world.now);
        aggregator_set_status(world.aggregator, &(struct status){0});
        sampler_init(&world.sampler, &backend, &host);
        for (int i = 0; i < STEPS; i++)
            step();
        sampler_detach(&world.sampler, world.now.monotonic_ns);
        tick();
        assert_true(world.truth.samples > 10000 && world.truth.lost && world.truth.invalid);
        assert_memory_equal(&world.totals, &world.truth, sizeof(world.truth));
        publisher_free(world.publisher);
        aggregator_free(world.aggregator);
    }
    topology_unref(topology);
}

/* Each of 768 CPUs waits for ten billion loads a second. One sample stands for a node's hour. */
TEST(a_year_of_a_large_host_passes_64_bits_and_stays_exact)
{
    const struct sampler_info info = {"year", .measures = UINT32_MAX};
    struct topology *topology = test_topology(NULL, 16, 48);
    struct buffer text = {0};
    struct aggregator *aggregator = aggregator_new(&world.run, topology, NULL);

    aggregator_start_attribution(aggregator, &(struct attribution_limits){1}, (struct instant){0});

    struct sample_sink sink = sampler_counts_sink(aggregator_open_sampler(aggregator, &info));

    for (int64_t hour = 1; hour <= 8760; hour++) {
        const struct window_time time = {0, 3600 * NS_PER_SECOND, hour * 3600 * NS_PER_SECOND};

        for (uint32_t cpu = 0; cpu < 768; cpu += 48)
            sink.samples(sink.context,
                         &(struct sample){48 * UINT64_C(36000000000000), GIB, .cpu = cpu,
                                          .op = OP_LOAD, .source = SOURCE_LOCAL_DRAM,
                                          .has_latency = true, .latency_cycles = 1000},
                         1);
        aggregator_close_window(aggregator, &time);
    }

    struct snapshot *snapshot = aggregator_snapshot(aggregator);

    metrics_encode(&(struct metrics_input){&snapshot->totals, snapshot}, FORMAT_TEXT, &text);
    assert_non_null(strstr(
        buffer_text(&text),
        "_sum{sampler=\"year\",cpu_node=\"15\",source=\"local_dram\"} 15137280000000000000000\n"));
    assert_non_null(strstr(text.bytes, "served_by=\"local_dram\"} 242196480000000000000000\n"));
    buffer_free(&text);
    snapshot_unref(snapshot);
    aggregator_free(aggregator);
    topology_unref(topology);
}

RUN_TESTS(CASE(all_that_was_produced_is_accepted_lost_or_invalid_and_windows_add_up),
          CASE(a_year_of_a_large_host_passes_64_bits_and_stays_exact))
