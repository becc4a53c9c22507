/*
 * A host on a fake clock, to which everything happens. Rings, samplers and tables are the real
 * ones.
 */
#include "tests/unit/test.h"

#include <stdio.h>

#include "agent/render/metrics/metrics.h"
#include "agent/store/publisher.h"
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
    struct ledger ledger;
    struct board board;
    struct sampler sampler;
    struct cpuset online;
    struct memory_tap *taps[CPUS];
    uint64_t unreported_losses[CPUS];
    bool is_paused;
    int64_t stalled_until_ns, covered_ns;
    struct counts truth, windows, totals;
} world;

static struct sample_sink sink_of(const struct tap *tap)
{
    return account_sink(ledger_account(&world.ledger, tap->info));
}

static void drain(void *context, struct tap *tap)
{
    struct sample_sink sink = sink_of(tap);

    (void)context;
    tap->ops->drain(tap, &sink);
}

static void drain_ring(struct tap *tap, const struct sample_sink *sink)
{
    ring_reader_drain(&((struct memory_tap *)tap)->reader, sink);
    sink->coverage(sink->context, tap->cpu,
                   &(struct coverage){.lost = world.unreported_losses[tap->cpu]});
    world.unreported_losses[tap->cpu] = 0;
}

static bool check(struct tap *tap, int64_t now_ns, struct coverage *coverage)
{
    (void)now_ns;
    (void)coverage;
    return world.taps[tap->cpu] == (struct memory_tap *)tap;
}

static void stop(struct tap *tap)
{
    world.taps[tap->cpu] = NULL;
}

static void close_tap(struct tap *tap)
{
    memory_tap_free((struct memory_tap *)tap);
    free(tap);
}

static struct tap *open_tap(const struct source *source, uint32_t cpu, int64_t now_ns,
                            struct health *why)
{
    static const struct tap_ops ops = {drain_ring, check, stop, close_tap, NULL};
    struct memory_tap *tap = world.taps[cpu] = malloc(sizeof(*tap));

    (void)source, (void)now_ns, (void)why;
    memory_tap_init(tap, cpu, RING_BYTES);
    tap->base.ops = &ops;
    return &tap->base;
}

static int adopt(void *context, struct tap *tap)
{
    (void)context, (void)tap;
    return 0;
}

static void cover(void *context, struct tap *tap, const struct coverage *coverage)
{
    struct sample_sink sink = sink_of(tap);

    (void)context;
    sink.coverage(sink.context, tap->cpu, coverage);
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
    if (!memory_tap_write(world.taps[cpu], &record,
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
    struct board_range range = board_range(&world.board);
    struct frame *frame = board_window(&world.board, range.newest, &range);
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
    const struct snapshot *snapshot = world.board.snapshot;
    const struct tally *tally = snapshot->sampler_count ? snapshot->samplers[0].tally : NULL;

    world.totals = (struct counts){0};
    for (uint16_t node = 0; tally && node < tally->node_count; node++) {
        world.totals.samples += tally_row(tally, node)[CELL_SAMPLES];
        world.totals.lost += tally_row(tally, node)[CELL_LOST_SAMPLES];
        world.totals.invalid += tally_row(tally, node)[CELL_INVALID_SAMPLES];
        world.totals.events += tally_row(tally, node)[CELL_EVENTS + MODE_USER];
    }
}

/* Windows cannot be negative, so totals that equal their sum never fall. */
static void tick(void)
{
    struct window_time time = schedule_window(&world.schedule, world.now);

    sampler_visit_taps(&world.sampler, drain);
    assert_int_equal(board_post_window(&world.board, &world.ledger, &time), 0);
    schedule_advance(&world.schedule, world.now);
    assert_int_equal((world.schedule.deadline_ns - world.now.monotonic_ns + world.now.wall_ns) %
                         world.schedule.length_ns,
                     0);
    add_newest_window();
    read_totals();
    assert_memory_equal(&world.totals, &world.windows, sizeof(world.totals));
    assert_int_equal(world.covered_ns, world.now.monotonic_ns);
    assert_true(world.ledger.groups.exported_count <= world.ledger.groups.limit);
}

static void name_some_cgroups(void)
{
    struct groups *groups = &world.ledger.groups;
    char label[24];

    for (size_t i = 0; i < groups->id_count; i++) {
        if (groups->ids[i].group->name || !one_in(3))
            continue;
        snprintf(label, sizeof(label), "/%u", (unsigned)groups->ids[i].id / 2);

        struct group_name *name = group_name_new(&(struct group_name){.label = label});

        groups_name(groups, groups->ids[i].id, one_in(10) ? NULL : name);
        group_name_unref(name);
    }
}

static void reload(void)
{
    sampler_detach(&world.sampler, world.now.monotonic_ns);
    world.period = 1 + random_below(&world.seed, 2000000000);
    world.schedule.length_ns = NS_PER_SECOND * (1 + (int64_t)random_below(&world.seed, 3));
    groups_set_limit(&world.ledger.groups, 1 + random_below(&world.seed, 8));
    groups_forget_names(&world.ledger.groups);
}

static void disturb(void)
{
    uint32_t cpu = random_below(&world.seed, CPUS);
    struct cpuset one = {0};

    cpuset_add(&one, cpu);
    if (one_in(30)) {
        world.taps[cpu] = NULL; /* offline, and perhaps back before the next sweep */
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
        for (uint64_t count = random_below(&world.seed, 6); world.taps[cpu] && count; count--)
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
    const struct source source = {.obstacle = HEALTH_OK, .open = open_tap};
    const struct tap_host host = {adopt, cover, drain};
    struct topology *topology = test_topology(NULL, 4, CPUS / 4);

    for (uint64_t seed = 1; seed <= 5; seed++) {
        memset(&world, 0, sizeof(world));
        world.seed = world.period = world.first_cgroup = seed;
        world.now.wall_ns = 1800000000 * NS_PER_SECOND;
        schedule_init(&world.schedule, NS_PER_SECOND, world.now);
        ledger_init(&world.ledger, topology);
        groups_init(&world.ledger.groups, 4, world.now);
        board_init(&world.board, 10 * NS_PER_SECOND, SIZE_MAX);
        sampler_init(&world.sampler, &source, &host);
        for (int i = 0; i < STEPS; i++)
            step();
        sampler_detach(&world.sampler, world.now.monotonic_ns);
        tick();
        assert_true(world.truth.samples > 10000 && world.truth.lost && world.truth.invalid);
        assert_memory_equal(&world.totals, &world.truth, sizeof(world.truth));
        board_free(&world.board);
        ledger_free(&world.ledger);
    }
    topology_unref(topology);
}

/* Each of 768 CPUs waits for ten billion loads a second. One sample stands for a node's hour. */
TEST(a_year_of_a_large_host_passes_64_bits_and_stays_exact)
{
    const struct sampler_info info = {"year", .measures = UINT32_MAX};
    struct topology *topology = test_topology(NULL, 16, 48);
    struct buffer text = {0};
    struct ledger ledger;

    ledger_init(&ledger, topology);
    groups_init(&ledger.groups, 1, (struct instant){0});

    struct sample_sink sink = account_sink(ledger_account(&ledger, &info));

    for (int64_t hour = 1; hour <= 8760; hour++) {
        const struct window_time time = {0, 3600 * NS_PER_SECOND, hour * 3600 * NS_PER_SECOND};

        for (uint32_t cpu = 0; cpu < 768; cpu += 48)
            sink.samples(sink.context,
                         &(struct sample){48 * UINT64_C(36000000000000), GIB, .cpu = cpu,
                                          .op = OP_LOAD, .source = SOURCE_LOCAL_DRAM,
                                          .has_latency = true, .latency_cycles = 1000},
                         1);
        ledger_gather(&ledger, &time);
        ledger_close_window(&ledger, &time);
    }

    struct snapshot *snapshot = snapshot_take(&ledger);

    metrics_encode(&(struct metrics_input){snapshot, &(struct cpu_model){0}}, FORMAT_TEXT, &text);
    assert_non_null(strstr(
        buffer_text(&text),
        "_sum{sampler=\"year\",cpu_node=\"15\",source=\"local_dram\"} 15137280000000000000000\n"));
    assert_non_null(strstr(text.bytes, "served_by=\"local_dram\"} 242196480000000000000000\n"));
    buffer_free(&text);
    snapshot_unref(snapshot);
    ledger_free(&ledger);
    topology_unref(topology);
}

RUN_TESTS(CASE(all_that_was_produced_is_accepted_lost_or_invalid_and_windows_add_up),
          CASE(a_year_of_a_large_host_passes_64_bits_and_stays_exact))
