#include "tests/unit/test.h"

#include "agent/collect/collector_set.h"

#define CPUS 64

/* A machine whose CPUs each do as the test says. */
static struct {
    struct backend backend;
    struct sampler sampler;
    struct cpuset wanted;
    uint64_t busy_ns[CPUS];
    struct cpu_reader *readers[CPUS];
    bool refuses[CPUS], dead[CPUS], mute[CPUS];
    unsigned opens[CPUS];
} machine;

static bool check(struct cpu_reader *reader, int64_t now_ns, struct coverage *coverage)
{
    (void)now_ns;
    coverage->running_ns = 1;
    reader->delivered = !machine.mute[reader->cpu];
    return !machine.dead[reader->cpu];
}

static void stop(struct cpu_reader *reader)
{
    reader->fd = -1;
}

static void close_reader(struct cpu_reader *reader)
{
    machine.dead[reader->cpu] = false;
    free(reader);
}

static struct cpu_reader *open_reader(const struct backend *backend, uint32_t cpu, int64_t now_ns,
                                      struct health *why)
{
    static const struct cpu_reader_ops ops = {NULL, check, stop, close_reader};
    struct cpu_reader *reader = machine.refuses[cpu] ? NULL : malloc(sizeof(*reader));

    (void)now_ns;
    machine.opens[cpu]++;
    if (reader)
        *reader = (struct cpu_reader){.ops = &ops, .info = &backend->info, .cpu = cpu};
    else
        *why = health_make(HEALTH_FAILED, "open_failed", "", "CPU %u", cpu);
    return reader;
}

static int adopt(void *context, struct cpu_reader *reader)
{
    (void)context;
    assert_null(machine.readers[reader->cpu]);
    machine.readers[reader->cpu] = reader;
    return 0;
}

static void cover(void *context, struct cpu_reader *reader, const struct coverage *coverage)
{
    (void)context, (void)coverage;
    assert_ptr_equal(machine.readers[reader->cpu], reader);
}

static void release(void *context, struct cpu_reader *reader)
{
    (void)context;
    assert_int_equal(reader->fd, -1);
    machine.readers[reader->cpu] = NULL;
}

static const struct reader_owner host = {adopt, cover, release, NULL};

static int set_up(void **state)
{
    (void)state;
    memset(&machine, 0, sizeof(machine));
    machine.backend = (struct backend){.info.period = 10000000,
                                       .name = "test",
                                       .slowest_rate = 20000000,
                                       .obstacle = HEALTH_OK,
                                       .open = open_reader};
    cpuset_add_list(&machine.wanted, "0-63");
    sampler_init(&machine.sampler, &machine.backend, &host);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    sampler_detach(&machine.sampler, 0);
    return 0;
}

/* Every CPU but 0 is busy all the time. */
static void sweep(int count)
{
    for (; count > 0; count--) {
        for (int cpu = 1; cpu < CPUS; cpu++)
            machine.busy_ns[cpu] += NS_PER_SECOND;
        sampler_sweep(&machine.sampler, &(struct sweep){0, &machine.wanted, CPUS,
                                                        &(struct cpu_busy){machine.busy_ns, CPUS}});
    }
}

TEST(a_failed_cpu_leaves_the_others_running_and_is_tried_ever_more_rarely)
{
    machine.refuses[46] = true;
    sweep(2);
    assert_int_equal(machine.sampler.health.state, HEALTH_PARTIAL);
    assert_string_equal(machine.sampler.health.cause, "attached to 63 of 64 CPUs: CPU 46");
    assert_int_equal(machine.opens[46], 2);
    sweep(100);
    assert_in_range(machine.opens[46], 6, 12);
    machine.refuses[46] = false;
    sweep(16);
    assert_int_equal(machine.sampler.health.state, HEALTH_RUNNING);
    assert_int_equal(machine.opens[47], 1);
}

TEST(a_dead_reader_is_replaced_in_the_same_sweep)
{
    sweep(1);
    machine.dead[5] = true;
    sweep(1);
    assert_int_equal(machine.opens[5], 2);
    assert_int_equal(machine.sampler.cpus.attached, CPUS);
}

TEST(only_a_busy_cpu_without_samples_is_silent)
{
    machine.mute[0] = machine.mute[9] = true;
    sweep(4);
    assert_int_equal(machine.sampler.cpus.silent, 0);
    sweep(1);
    assert_int_equal(machine.sampler.cpus.silent, 1);
    assert_int_equal(machine.sampler.health.state, HEALTH_PARTIAL);
    machine.mute[9] = false;
    sweep(1);
    assert_int_equal(machine.sampler.health.state, HEALTH_RUNNING);
}

TEST(work_that_gave_samples_before_the_last_busy_reading_is_no_silence)
{
    sweep(1);
    machine.busy_ns[9] += 10 * NS_PER_SECOND;
    sampler_sweep(&machine.sampler, &(struct sweep){0, &machine.wanted, CPUS, NULL});
    machine.mute[9] = true;
    sweep(1);
    assert_int_equal(machine.sampler.cpus.silent, 0);
}

TEST(a_sampler_that_delivers_nowhere_is_down_unless_it_is_filtered)
{
    memset(machine.mute, true, sizeof(machine.mute));
    sweep(10);
    assert_false(health_is_up(&machine.sampler.health));
    assert_string_equal(machine.sampler.health.reason, "silent");
    machine.backend.slowest_rate = 0;
    sweep(10);
    assert_int_equal(machine.sampler.health.state, HEALTH_RUNNING);
}

TEST(a_period_of_centuries_is_never_silence)
{
    memset(machine.mute, true, sizeof(machine.mute));
    machine.backend.info.period = UINT64_C(1) << 62;
    sweep(10);
    assert_int_equal(machine.sampler.cpus.silent, 0);
}

static void use_test_backend(void *context, const struct sampler *sampler)
{
    (void)context;
    sampler_init((struct sampler *)sampler, &machine.backend, &host);
}

TEST(a_suspend_reopens_every_event)
{
    static const struct platform platform = {
        .roots = {"/nonexistent", "/nonexistent", "/nonexistent"}};
    static const char yaml[] = "collectors: {ibs: {backend: perf}, samplers: off, counters: off}";
    struct topology *topology = test_topology(NULL, 1, 4);
    struct config_error error;
    struct config config;
    struct status status;

    assert_true(config_load(&config, yaml, strlen(yaml), NULL, &error));

    struct collector_set *set = collector_set_new(&config, &platform, &host, (struct instant){0});

    collector_set_visit_samplers(set, use_test_backend, NULL);
    status.count = 0;
    collector_set_sweep(set, topology, &(struct pauses){0}, NULL,
                        (struct instant){.suspended_ns = 7 * NS_PER_SECOND}, &status);
    status.count = 0;
    collector_set_sweep(set, topology, &(struct pauses){0}, NULL,
                        (struct instant){.suspended_ns = 7 * NS_PER_SECOND + 900}, &status);
    assert_int_equal(machine.opens[0], 1);
    status.count = 0;
    collector_set_sweep(set, topology, &(struct pauses){0}, NULL,
                        (struct instant){.suspended_ns = 9 * NS_PER_SECOND}, &status);
    assert_int_equal(machine.opens[0], 2);
    assert_int_equal(status_find(&status, "ibs")->health.state, HEALTH_RUNNING);
    collector_set_free(set, (struct instant){0});
    config_free(&config);
    topology_unref(topology);
}

#define ON_MACHINE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN_TESTS(ON_MACHINE(a_failed_cpu_leaves_the_others_running_and_is_tried_ever_more_rarely),
          ON_MACHINE(a_dead_reader_is_replaced_in_the_same_sweep),
          ON_MACHINE(only_a_busy_cpu_without_samples_is_silent),
          ON_MACHINE(a_sampler_that_delivers_nowhere_is_down_unless_it_is_filtered),
          ON_MACHINE(work_that_gave_samples_before_the_last_busy_reading_is_no_silence),
          ON_MACHINE(a_period_of_centuries_is_never_silence),
          ON_MACHINE(a_suspend_reopens_every_event))
