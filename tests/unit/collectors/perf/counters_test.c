/* Counters against a modelled PMU, which multiplexes as the kernel does. */
#include "tests/unit/test.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "agent/commands/stat/counting.h"
#include "agent/model/readings.h"
#include "collectors/counters/events.h"
#include "collectors/perf/pmu.h"
#include "collectors/uncore/uncore.h"

#define MAX_FDS 512
#define CPUS 4
#define PER_SECOND 1000

static struct {
    struct fake_event {
        bool is_open, is_dead;
        int leader;
        struct perf_request request;
        struct count count;
    } events[MAX_FDS];
    unsigned counters, taken; /* on each CPU; some may be pinned by others */
    unsigned reads;
    bool lost_hardware;

    struct platform platform;
    struct topology *topology;
    struct counters collector;
    struct readings readings;
    bool holds_hardware;
    int64_t now_ns;
    struct cpuset wanted;
    const struct cpu_busy *busy;
    const struct health *core_pause;
} pmu;

static unsigned group_size(int leader)
{
    unsigned size = 0;

    for (int fd = 0; fd < MAX_FDS; fd++)
        size += pmu.events[fd].is_open && pmu.events[fd].leader == leader;
    return size;
}

static int open_event(void *opener, const struct perf_request *request, int leader)
{
    bool is_hardware = request->type != PERF_TYPE_SOFTWARE;

    (void)opener;
    if (request->type == PERF_TYPE_HW_CACHE)
        return -ENOENT;
    if (is_hardware && leader != NO_LEADER && group_size(leader) == pmu.counters)
        return -EINVAL;

    int fd = open("/dev/null", O_RDONLY);

    assert_in_range(fd, 0, MAX_FDS - 1);
    pmu.events[fd] = (struct fake_event){true, false, leader == NO_LEADER ? fd : leader, *request};
    return fd;
}

ssize_t __real_read(int fd, void *bytes, size_t size);
int __real_close(int fd);

ssize_t __wrap_read(int fd, void *bytes, size_t size)
{
    if (!pmu.events[fd].is_open)
        return __real_read(fd, bytes, size);

    const struct fake_event *leader = &pmu.events[fd];
    uint64_t *words = bytes, count = 0;

    pmu.reads++;
    if (leader->request.config & CONFIG_EBB) {
        words[1] = leader->count.running_ns;
        return pmu.lost_hardware ? 0 : 16;
    }
    for (int member = fd; member < MAX_FDS; member++)
        if (pmu.events[member].is_open && pmu.events[member].leader == fd)
            words[3 + count++] = pmu.events[member].count.events;
    words[0] = count;
    words[1] = leader->count.enabled_ns;
    words[2] = leader->count.running_ns;
    return (ssize_t)(8 * (3 + count));
}

int __wrap_close(int fd)
{
    if (fd >= 0)
        pmu.events[fd].is_open = false;
    return __real_close(fd);
}

static bool fits(const struct fake_event *event)
{
    return group_size(event->leader) <= pmu.counters - pmu.taken;
}

static double share_of(const struct fake_event *event)
{
    unsigned demand = 0;

    if (event->request.type == PERF_TYPE_SOFTWARE)
        return 1;
    for (const struct fake_event *other = pmu.events; other < pmu.events + MAX_FDS; other++)
        demand += other->is_open && other->request.type != PERF_TYPE_SOFTWARE &&
                  other->request.cpu == event->request.cpu && fits(other);
    return fits(event) ? fmin(1, (double)(pmu.counters - pmu.taken) / demand) : 0;
}

static void run_a_second(void)
{
    pmu.now_ns += NS_PER_SECOND;
    for (struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
        if (event->is_open && !event->is_dead)
            count_add(&event->count,
                      &(struct count){(uint64_t)(PER_SECOND * share_of(event)), NS_PER_SECOND,
                                      (uint64_t)(NS_PER_SECOND * share_of(event))});
}

static void take_reading(void *readings, const struct reading_key *key,
                         const struct reading_value *value)
{
    struct reading_total total = reading_total_of(key, NULL, value);

    if (readings_is_worth_adding(readings, &total))
        readings_add(readings, &total);
}

static void sweep(const struct health *pause)
{
    const struct reading_sink sink = {take_reading, &pmu.readings};
    struct collector_sweep all = {{pmu.now_ns, &pmu.wanted, CPUS, pmu.busy},
                                  pmu.topology,
                                  .all_pause = pause,
                                  .core_pause = pmu.core_pause};

    counters_collect(&pmu.collector, &all);
    pmu.holds_hardware = all.holds_hardware;
    readings_forget_levels(&pmu.readings);
    counters_report_frequencies(&pmu.collector, &sink);
    counters_report(&pmu.collector, &sink);
}

static void run_seconds(unsigned seconds)
{
    while (seconds--) {
        run_a_second();
        sweep(NULL);
    }
}

static void begin(unsigned counters, char *const *names, size_t count)
{
    memset(&pmu, 0, sizeof(pmu));
    pmu.counters = counters;
    pmu.platform =
        (struct platform){{"/nonexistent", "/nonexistent", ""}, .open_event = open_event};
    pmu.topology = test_topology(NULL, 2, CPUS / 2);
    pmu.wanted = pmu.topology->online;
    counters_init(&pmu.collector, &pmu.platform);
    if (!count)
        return;
    counters_choose(&pmu.collector, names, count);
    sweep(NULL);
}

static void end(void)
{
    counters_detach(&pmu.collector, pmu.now_ns);
    counters_free(&pmu.collector);
    readings_free(&pmu.readings);
    topology_unref(pmu.topology);
    for (int fd = 0; fd < MAX_FDS; fd++)
        assert_false(pmu.events[fd].is_open);
}

static const struct reading_total *reading_total(const char *name, int32_t node)
{
    for (size_t i = 0; i < pmu.readings.count; i++)
        if (strcmp(pmu.readings.items[i].key.name, name) == 0 &&
            pmu.readings.items[i].key.place == node)
            return &pmu.readings.items[i];
    return NULL;
}

static void assert_health(enum health_state state, const char *reason)
{
    assert_string_equal(health_state_name(pmu.collector.health.state), health_state_name(state));
    assert_string_equal(pmu.collector.health.reason, reason);
}

TEST(each_reading_is_scaled_by_itself)
{
    const struct count start = {0}, half = {100, 1000, 500}, whole = {200, 2000, 1500};

    assert_int_equal(count_between(&start, &half).events, 200);
    assert_int_equal(count_between(&start, &half).events + count_between(&half, &whole).events,
                     300);
    /* A day of a fast counter, whose product with the time passes 64 bits. */
    assert_int_equal(count_between(&start, &(struct count){UINT64_C(1) << 48, UINT64_C(1) << 46,
                                                           UINT64_C(1) << 45})
                         .events,
                     UINT64_C(1) << 49);
    assert_int_equal(count_between(&whole, &half).enabled_ns, 0);
}

TEST(a_steady_rate_is_recovered_from_any_share_of_the_time)
{
    struct count before = {0}, now = {0};
    uint64_t seed = 5, total = 0;

    for (int i = 0; i < 10000; i++, before = now) {
        uint64_t enabled = 1 + random_below(&seed, NS_PER_SECOND),
                 running = 1 + random_below(&seed, enabled);

        count_add(&now, &(struct count){3 * running, enabled, running});
        total += count_between(&before, &now).events;
        assert_int_equal(total, 3 * now.enabled_ns);
    }
}

TEST(eight_events_on_six_counters_all_count)
{
    char *names[] = {"r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "page-faults", "cs"};

    for (unsigned counters = 2; counters <= 6; counters += 4) {
        begin(counters, names, ARRAY_LENGTH(names));
        run_seconds(2);
        pmu.reads = 0;
        run_seconds(1);
        assert_int_equal(pmu.reads, CPUS * (counters == 6 ? 3 : 5));
        assert_health(HEALTH_RUNNING, "ok");
        for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
            assert_int_equal(reading_total(names[i], 1)->events, 3 * PER_SECOND * CPUS / 2);
            assert_float_equal(reading_total(names[i], 1)->level, i < 8 ? counters / 8.0 : 1, 1e-6);
        }
        end();
    }
}

TEST(a_counter_that_never_runs_is_absent_and_unhealthy)
{
    begin(6, (char *[]){"cycles"}, 1);
    pmu.taken = 6;
    run_seconds(3);
    assert_int_equal(pmu.readings.count, 0);
    assert_health(HEALTH_FAILED, "not_scheduled");

    pmu.taken = 0;
    run_seconds(1);
    assert_health(HEALTH_RUNNING, "ok");
    pmu.taken = 6;
    run_seconds(2);
    assert_int_equal(reading_total("cycles", 0)->events, PER_SECOND * CPUS / 2);
    assert_float_equal(reading_total("cycles", 0)->level, 0, 0);
    end();
}

TEST(a_group_that_cannot_fit_beside_others_is_split)
{
    begin(6, (char *[]){"cycles", "instructions", "branches", "faults"}, 4);
    pmu.taken = 5;
    run_seconds(1);
    assert_health(HEALTH_PARTIAL, "not_scheduled");
    run_seconds(1);
    assert_health(HEALTH_RUNNING, "ok");
    assert_float_equal(reading_total("branches", 0)->level, 1.0 / 3, 1e-6);
    end();
}

TEST(a_listed_event_that_is_refused_leaves_the_others_counting)
{
    begin(6, (char *[]){"LLC-loads", "cycles"}, 2);
    run_seconds(1);
    assert_health(HEALTH_PARTIAL, "no_event");
    assert_null(reading_total("LLC-loads", 0));
    assert_non_null(reading_total("cycles", 0));
    end();
}

TEST(guests_are_counted_and_nothing_is_pinned)
{
    for (int is_virtual = 0; is_virtual < 2; is_virtual++) {
        begin(6, NULL, 0);
        pmu.platform.cpu.is_virtual = is_virtual;
        counters_choose(&pmu.collector, NULL, 0);
        sweep(NULL);
        run_seconds(1);
        assert_health(HEALTH_RUNNING, is_virtual ? "virtual_machine" : "ok");
        assert_int_equal(reading_total("cycles", 0) == NULL, is_virtual);
        for (int fd = 0; fd < MAX_FDS; fd++)
            assert_int_equal(pmu.events[fd].request.flags, 0);
        end();
    }
}

TEST(hotplug_and_a_pause_lose_nothing_that_was_counted)
{
    begin(6, (char *[]){"cycles"}, 1);
    run_a_second();
    for (int fd = 0; fd < MAX_FDS; fd++)
        pmu.events[fd].is_dead = pmu.events[fd].request.cpu == 0;
    run_seconds(2);
    assert_int_equal(reading_total("cycles", 0)->events, 5 * PER_SECOND);

    run_a_second();
    for (int i = 0; i < 2; i++) {
        sweep(&(struct health){HEALTH_PAUSED, "lease", "", ""});
        run_a_second();
    }
    assert_health(HEALTH_PAUSED, "lease");
    assert_int_equal(reading_total("cycles", 0)->events, 7 * PER_SECOND);
    assert_true(isnan(reading_total("cycles", 0)->level));
    end();
}

TEST(a_socket_with_a_channel_that_does_not_count_gives_no_bandwidth)
{
    struct perf_request channels[] = {{.type = PERF_TYPE_SOFTWARE}, {.type = PERF_TYPE_RAW}};

    begin(6, NULL, 0);
    pmu.collector.at_best = HEALTH_OK;
    counters_add(&pmu.collector, &(struct event){.parts = channels, .part_count = 2},
                 &dram_readings, "read", 64, 1);
    pmu.taken = 6;
    sweep(NULL);
    run_seconds(2);
    assert_int_equal(pmu.readings.count, 0);
    assert_health(HEALTH_FAILED, "not_scheduled");
    pmu.taken = 0;
    run_seconds(1);
    assert_int_equal(reading_total("read", ID_UNKNOWN)->events, 64 * PER_SECOND * 2 * CPUS);
    end();
}

static unsigned open_count(bool is_hardware)
{
    unsigned count = 0;

    for (const struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
        count += event->is_open && (event->request.type != PERF_TYPE_SOFTWARE) == is_hardware;
    return count;
}

TEST(a_profiler_gets_every_hardware_counter_and_software_events_go_on)
{
    begin(6, (char *[]){"cycles", "faults", "instructions"}, 3);
    assert_true(pmu.holds_hardware);
    pmu.core_pause = &(struct health){HEALTH_PAUSED, "yield", "", ""};
    run_seconds(3);
    assert_int_equal(open_count(true), 0);
    assert_true(pmu.holds_hardware);
    assert_health(HEALTH_PARTIAL, "yield");
    pmu.core_pause = NULL;
    run_seconds(2);
    assert_health(HEALTH_RUNNING, "ok");
    assert_int_equal(reading_total("faults", 0)->events, 5 * PER_SECOND * CPUS / 2);
    assert_int_equal(reading_total("cycles", 0)->events, 2 * PER_SECOND * CPUS / 2);
    end();
}

TEST(guests_that_own_their_counters_are_left_out)
{
    begin(6, NULL, 0);
    pmu.platform.roots.sysfs = test_folder();
    test_write("Y\n", "%s/module/kvm_amd/parameters/enable_mediated_pmu", pmu.platform.roots.sysfs);
    counters_choose(&pmu.collector, (char *[]){"cycles", "faults", "instructions:G"}, 3);
    sweep(NULL);
    run_seconds(1);
    assert_int_equal(open_count(true), CPUS);
    for (const struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
        if (event->is_open)
            assert_int_equal(event->request.flags,
                             event->request.type == PERF_TYPE_SOFTWARE ? 0 : EXCLUDE_GUEST);
    assert_null(reading_total("instructions:G", 0));
    end();
}

TEST(a_virtual_pmu_that_counts_next_to_nothing_is_not_believed)
{
    uint64_t busy_ns[CPUS] = {1, 1, 1, 1}, events = 0;

    begin(6, (char *[]){"instructions", "branches", "faults"}, 3);
    pmu.platform.cpu.is_virtual = true;
    pmu.busy = &(struct cpu_busy){busy_ns, CPUS};
    run_seconds(5);
    assert_health(HEALTH_RUNNING, "ok"); /* few events are right for idle CPUs */
    for (int second = 0; second < 3; second++) {
        events = (uint64_t)reading_total("branches", 0)->events;
        busy_ns[0] += NS_PER_SECOND;
        run_seconds(1);
    }
    assert_health(HEALTH_PARTIAL, "implausible");
    assert_int_equal(reading_total("branches", 0)->events, events);
    assert_int_equal(reading_total("faults", 0)->events, 8 * PER_SECOND * CPUS / 2);
    end();
}

/* Genoa, with CPUs 0 and 1 in socket 0, and one memory controller PMU for both sockets. */
static void begin_uncore(const char *cpumask)
{
    const char *sysfs = test_folder();

    begin(6, NULL, 0);
    pmu.platform.roots.sysfs = sysfs;
    pmu.platform.cpu = (struct cpu_model){VENDOR_AMD, .family = 0x19, .model = 0x11};
    test_write("40", PMU_FOLDER "/type", sysfs, "amd_umc_0");
    test_write(cpumask, PMU_FOLDER "/cpumask", sysfs, "amd_umc_0");
    test_write("config:0-7", PMU_FOLDER "/format/event", sysfs, "amd_umc_0");
    test_write("config:8-9", PMU_FOLDER "/format/rdwrmask", sysfs, "amd_umc_0");
    for (int cpu = 0; cpu < CPUS; cpu++)
        test_write(cpu < 2 ? "0" : "1", "%s/devices/system/cpu/cpu%d/topology/physical_package_id",
                   sysfs, cpu);
    uncore_choose(&pmu.collector);
}

TEST(a_cpumask_with_two_cpus_of_one_socket_does_not_double_its_bytes)
{
    begin_uncore("0-2");
    sweep(NULL);
    run_seconds(1);
    assert_health(HEALTH_RUNNING, "ok");
    assert_int_equal(reading_total("read", 0)->events, 64 * PER_SECOND);
    assert_int_equal(reading_total("read", 1)->events, 64 * PER_SECOND);
    end();
}

TEST(an_uncore_counter_is_reopened_before_it_can_stick)
{
    const uint64_t step = UINT64_C(1) << 44, stuck = (UINT64_C(1) << 48) - 1;

    begin_uncore("0,2");
    sweep(NULL);
    for (int i = 0; i < 40; i++) {
        run_a_second();
        for (struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
            event->count.events = event->count.events + step < stuck
                                      ? event->count.events + step - PER_SECOND
                                      : stuck;
        sweep(NULL);
        assert_health(HEALTH_RUNNING, "ok");
    }
    assert_int_equal(reading_total("read", 0)->events, step * 64 * 40);
    end();
}

TEST(an_isolated_cpu_gets_no_uncore_event_unless_it_is_wanted)
{
    begin_uncore("0,2");
    cpuset_add(&pmu.topology->isolated, 2);
    cpuset_subtract(&pmu.wanted, &pmu.topology->isolated);
    sweep(NULL);
    run_seconds(1);
    assert_health(HEALTH_PARTIAL, "isolated");
    assert_int_equal(open_count(true), 2);
    assert_int_equal(reading_total("read", 0)->events, 64 * PER_SECOND);
    assert_null(reading_total("read", 1));
    pmu.wanted = pmu.topology->online;
    run_seconds(2);
    assert_health(HEALTH_RUNNING, "ok");
    assert_non_null(reading_total("read", 1));
    end();
}

TEST(event_based_branches_follow_the_kernels_rules_and_give_no_count)
{
    static struct counting counting;
    const int32_t task = 77;

    for (int lost_hardware = 0; lost_hardware < 2; lost_hardware++) {
        begin(6, NULL, 0);
        pmu.platform.cpu.is_power = true;
        pmu.lost_hardware = lost_hardware;
        counting_init(&counting);
        assert_true(
            counting_add(&counting, "r800000000001001e,faults,r8000000000020002:u", &pmu.platform));
        assert_int_equal(counting_open(&counting,
                                       &(struct task_list){&task, 1, INHERIT | ENABLE_ON_EXEC},
                                       &pmu.platform),
                         0);

        const struct fake_event *first = &pmu.events[counting.events[0].ebb_fd];
        const struct fake_event *second = &pmu.events[counting.events[2].ebb_fd];
        struct reading_sink sink = {take_reading, &pmu.readings};

        assert_int_equal(first->request.flags, PIN_EXCLUSIVELY);
        assert_int_equal(second->request.flags, EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR);
        assert_int_equal(second->leader, counting.events[0].ebb_fd);
        assert_int_equal(group_size(second->leader), 2);
        assert_int_equal(first->request.task, task);
        assert_int_equal(first->request.period | first->request.sample_type, 0);

        run_a_second();
        counting_finish(&counting, &sink);
        assert_int_equal(counting.events[0].state,
                         lost_hardware ? COUNT_NOT_SCHEDULED : COUNT_SCHEDULED);
        assert_int_equal(pmu.readings.count, 1);
        assert_false(counting_add(&counting, "r800000000000001e", &pmu.platform));
        counting_free(&counting);
        end();
    }
}

RUN_TESTS(CASE(each_reading_is_scaled_by_itself),
          CASE(a_steady_rate_is_recovered_from_any_share_of_the_time),
          CASE(eight_events_on_six_counters_all_count),
          CASE(a_counter_that_never_runs_is_absent_and_unhealthy),
          CASE(a_group_that_cannot_fit_beside_others_is_split),
          CASE(a_listed_event_that_is_refused_leaves_the_others_counting),
          CASE(guests_are_counted_and_nothing_is_pinned),
          CASE(hotplug_and_a_pause_lose_nothing_that_was_counted),
          CASE(a_socket_with_a_channel_that_does_not_count_gives_no_bandwidth),
          CASE(a_profiler_gets_every_hardware_counter_and_software_events_go_on),
          CASE(guests_that_own_their_counters_are_left_out),
          CASE(a_virtual_pmu_that_counts_next_to_nothing_is_not_believed),
          CASE(a_cpumask_with_two_cpus_of_one_socket_does_not_double_its_bytes),
          CASE(an_uncore_counter_is_reopened_before_it_can_stick),
          CASE(an_isolated_cpu_gets_no_uncore_event_unless_it_is_wanted),
          CASE(event_based_branches_follow_the_kernels_rules_and_give_no_count))
