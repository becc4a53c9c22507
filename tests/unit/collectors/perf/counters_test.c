/* Core counters, on a modelled PMU. */
#include "tests/unit/test.h"

#include <math.h>

#include "agent/commands/stat/counting.h"
#include "tests/unit/modelled_pmu.h"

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
        pmu_begin(counters, names, ARRAY_LENGTH(names));
        pmu_run_seconds(2);
        pmu.reads = 0;
        pmu_run_seconds(1);
        assert_int_equal(pmu.reads, CPUS * (counters == 6 ? 3 : 5));
        pmu_assert_health(HEALTH_RUNNING, "ok");
        for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
            assert_int_equal(pmu_total(names[i], 1)->events, 3 * PER_SECOND * CPUS / 2);
            assert_float_equal(pmu_total(names[i], 1)->level, i < 8 ? counters / 8.0 : 1, 1e-6);
        }
        pmu_end();
    }
}

TEST(a_counter_that_never_runs_is_absent_and_unhealthy)
{
    pmu_begin(6, (char *[]){"cycles"}, 1);
    pmu.taken = 6;
    pmu_run_seconds(3);
    assert_int_equal(pmu.readings.count, 0);
    pmu_assert_health(HEALTH_FAILED, "not_scheduled");

    pmu.taken = 0;
    pmu_run_seconds(1);
    pmu_assert_health(HEALTH_RUNNING, "ok");
    pmu.taken = 6;
    pmu_run_seconds(2);
    assert_int_equal(pmu_total("cycles", 0)->events, PER_SECOND * CPUS / 2);
    assert_float_equal(pmu_total("cycles", 0)->level, 0, 0);
    pmu_end();
}

TEST(a_group_that_cannot_fit_beside_others_is_split)
{
    pmu_begin(6, (char *[]){"cycles", "instructions", "branches", "faults"}, 4);
    pmu.taken = 5;
    pmu_run_seconds(1);
    pmu_assert_health(HEALTH_PARTIAL, "not_scheduled");
    pmu_run_seconds(1);
    pmu_assert_health(HEALTH_RUNNING, "ok");
    assert_float_equal(pmu_total("branches", 0)->level, 1.0 / 3, 1e-6);
    pmu_end();
}

TEST(a_listed_event_that_is_refused_leaves_the_others_counting)
{
    pmu_begin(6, (char *[]){"LLC-loads", "cycles"}, 2);
    pmu_run_seconds(1);
    pmu_assert_health(HEALTH_PARTIAL, "no_event");
    assert_null(pmu_total("LLC-loads", 0));
    assert_non_null(pmu_total("cycles", 0));
    pmu_end();
}

TEST(guests_are_counted_and_nothing_is_pinned)
{
    for (int is_virtual = 0; is_virtual < 2; is_virtual++) {
        pmu_begin(6, NULL, 0);
        pmu.platform.cpu.is_virtual = is_virtual;
        counters_choose(&pmu.collector, NULL, 0);
        pmu_sweep(NULL);
        pmu_run_seconds(1);
        pmu_assert_health(HEALTH_RUNNING, is_virtual ? "virtual_machine" : "ok");
        assert_int_equal(pmu_total("cycles", 0) == NULL, is_virtual);
        for (int fd = 0; fd < MAX_FDS; fd++)
            assert_int_equal(pmu.events[fd].request.flags, 0);
        pmu_end();
    }
}

TEST(hotplug_and_a_pause_lose_nothing_that_was_counted)
{
    pmu_begin(6, (char *[]){"cycles"}, 1);
    pmu_run_a_second();
    for (int fd = 0; fd < MAX_FDS; fd++)
        pmu.events[fd].is_dead = pmu.events[fd].request.cpu == 0;
    pmu_run_seconds(2);
    assert_int_equal(pmu_total("cycles", 0)->events, 5 * PER_SECOND);

    pmu_run_a_second();
    for (int i = 0; i < 2; i++) {
        pmu_sweep(&(struct health){HEALTH_PAUSED, "lease", "", ""});
        pmu_run_a_second();
    }
    pmu_assert_health(HEALTH_PAUSED, "lease");
    assert_int_equal(pmu_total("cycles", 0)->events, 7 * PER_SECOND);
    assert_true(isnan(pmu_total("cycles", 0)->level));
    pmu_end();
}

TEST(a_profiler_gets_every_hardware_counter_and_software_events_go_on)
{
    pmu_begin(6, (char *[]){"cycles", "faults", "instructions"}, 3);
    assert_true(pmu.holds_hardware);
    pmu.core_pause = &(struct health){HEALTH_PAUSED, "yield", "", ""};
    pmu_run_seconds(3);
    assert_int_equal(pmu_open_count(true), 0);
    assert_true(pmu.holds_hardware);
    pmu_assert_health(HEALTH_PARTIAL, "yield");
    pmu.core_pause = NULL;
    pmu_run_seconds(2);
    pmu_assert_health(HEALTH_RUNNING, "ok");
    assert_int_equal(pmu_total("faults", 0)->events, 5 * PER_SECOND * CPUS / 2);
    assert_int_equal(pmu_total("cycles", 0)->events, 2 * PER_SECOND * CPUS / 2);
    pmu_end();
}

TEST(guests_that_own_their_counters_are_left_out)
{
    pmu_begin(6, NULL, 0);
    pmu.platform.roots.sysfs = test_folder();
    test_write("Y\n", "%s/module/kvm_amd/parameters/enable_mediated_pmu", pmu.platform.roots.sysfs);
    counters_choose(&pmu.collector, (char *[]){"cycles", "faults", "instructions:G"}, 3);
    pmu_sweep(NULL);
    pmu_run_seconds(1);
    assert_int_equal(pmu_open_count(true), CPUS);
    for (const struct fake_event *event = pmu.events; event < pmu.events + MAX_FDS; event++)
        if (event->is_open)
            assert_int_equal(event->request.flags,
                             event->request.type == PERF_TYPE_SOFTWARE ? 0 : EXCLUDE_GUEST);
    assert_null(pmu_total("instructions:G", 0));
    pmu_end();
}

TEST(a_virtual_pmu_that_counts_next_to_nothing_is_not_believed)
{
    uint64_t busy_ns[CPUS] = {1, 1, 1, 1}, events = 0;

    pmu_begin(6, (char *[]){"instructions", "branches", "faults"}, 3);
    pmu.platform.cpu.is_virtual = true;
    pmu.busy = &(struct cpu_busy){busy_ns, CPUS};
    pmu_run_seconds(5);
    pmu_assert_health(HEALTH_RUNNING, "ok"); /* few events are right for idle CPUs */
    for (int second = 0; second < 3; second++) {
        events = (uint64_t)pmu_total("branches", 0)->events;
        busy_ns[0] += NS_PER_SECOND;
        pmu_run_seconds(1);
    }
    pmu_assert_health(HEALTH_PARTIAL, "implausible");
    assert_int_equal(pmu_total("branches", 0)->events, events);
    assert_int_equal(pmu_total("faults", 0)->events, 8 * PER_SECOND * CPUS / 2);
    pmu_end();
}

TEST(event_based_branches_follow_the_kernels_rules_and_give_no_count)
{
    static struct counting counting;
    const int32_t task = 77;

    for (int lost_hardware = 0; lost_hardware < 2; lost_hardware++) {
        pmu_begin(6, NULL, 0);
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
        struct reading_sink sink = {pmu_take_reading, &pmu.readings};

        assert_int_equal(first->request.flags, PIN_EXCLUSIVELY);
        assert_int_equal(second->request.flags, EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR);
        assert_int_equal(second->leader, counting.events[0].ebb_fd);
        assert_int_equal(pmu_group_size(second->leader), 2);
        assert_int_equal(first->request.task, task);
        assert_int_equal(first->request.period | first->request.sample_type, 0);

        pmu_run_a_second();
        counting_finish(&counting, &sink);
        assert_int_equal(counting.events[0].state,
                         lost_hardware ? COUNT_NOT_SCHEDULED : COUNT_SCHEDULED);
        assert_int_equal(pmu.readings.count, 1);
        assert_false(counting_add(&counting, "r800000000000001e", &pmu.platform));
        counting_free(&counting);
        pmu_end();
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
          CASE(a_profiler_gets_every_hardware_counter_and_software_events_go_on),
          CASE(guests_that_own_their_counters_are_left_out),
          CASE(a_virtual_pmu_that_counts_next_to_nothing_is_not_believed),
          CASE(event_based_branches_follow_the_kernels_rules_and_give_no_count))
