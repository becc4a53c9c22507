/* The counters of memory controllers, on a modelled PMU. */
#include "tests/unit/test.h"

#include "collectors/perf/pmu.h"
#include "collectors/uncore/uncore.h"
#include "tests/unit/modelled_pmu.h"

TEST(a_socket_with_a_channel_that_does_not_count_gives_no_bandwidth)
{
    struct perf_request channels[] = {{.type = PERF_TYPE_SOFTWARE}, {.type = PERF_TYPE_RAW}};

    pmu_begin(6, NULL, 0);
    pmu.collector.at_best = HEALTH_OK;
    counters_add(&pmu.collector, &(struct event){.parts = channels, .part_count = 2},
                 &dram_readings, "read", 64, 1);
    pmu.taken = 6;
    pmu_sweep(NULL);
    pmu_run_seconds(2);
    assert_int_equal(pmu.readings.count, 0);
    pmu_assert_health(HEALTH_FAILED, "not_scheduled");
    pmu.taken = 0;
    pmu_run_seconds(1);
    assert_int_equal(pmu_total("read", ID_UNKNOWN)->events, 64 * PER_SECOND * 2 * CPUS);
    pmu_end();
}

/* Genoa, with CPUs 0 and 1 in socket 0, and one memory controller PMU for both sockets. */
static void begin_uncore(const char *cpumask)
{
    const char *sysfs = test_folder();

    pmu_begin(6, NULL, 0);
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
    pmu_sweep(NULL);
    pmu_run_seconds(1);
    pmu_assert_health(HEALTH_RUNNING, "ok");
    assert_int_equal(pmu_total("read", 0)->events, 64 * PER_SECOND);
    assert_int_equal(pmu_total("read", 1)->events, 64 * PER_SECOND);
    pmu_end();
}

TEST(an_uncore_counter_is_reopened_before_it_can_stick)
{
    const uint64_t step = UINT64_C(1) << 44, stuck = (UINT64_C(1) << 48) - 1;

    begin_uncore("0,2");
    pmu_sweep(NULL);
    for (int i = 0; i < 40; i++) {
        pmu_run_a_second();
        for (struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
            event->count.events = event->count.events + step < stuck
                                      ? event->count.events + step - PER_SECOND
                                      : stuck;
        pmu_sweep(NULL);
        pmu_assert_health(HEALTH_RUNNING, "ok");
    }
    assert_int_equal(pmu_total("read", 0)->events, step * 64 * 40);
    pmu_end();
}

TEST(an_isolated_cpu_gets_no_uncore_event_unless_it_is_wanted)
{
    begin_uncore("0,2");
    cpuset_add(&pmu.topology->isolated, 2);
    cpuset_subtract(&pmu.wanted, &pmu.topology->isolated);
    pmu_sweep(NULL);
    pmu_run_seconds(1);
    pmu_assert_health(HEALTH_PARTIAL, "isolated");
    assert_int_equal(pmu_open_count(true), 2);
    assert_int_equal(pmu_total("read", 0)->events, 64 * PER_SECOND);
    assert_null(pmu_total("read", 1));
    pmu.wanted = pmu.topology->online;
    pmu_run_seconds(2);
    pmu_assert_health(HEALTH_RUNNING, "ok");
    assert_non_null(pmu_total("read", 1));
    pmu_end();
}

RUN_TESTS(CASE(a_socket_with_a_channel_that_does_not_count_gives_no_bandwidth),
          CASE(a_cpumask_with_two_cpus_of_one_socket_does_not_double_its_bytes),
          CASE(an_uncore_counter_is_reopened_before_it_can_stick),
          CASE(an_isolated_cpu_gets_no_uncore_event_unless_it_is_wanted))
