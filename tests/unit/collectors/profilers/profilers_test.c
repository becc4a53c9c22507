#include "tests/unit/test.h"

#include <unistd.h>

#include "collectors/profilers/command_line.h"
#include "collectors/profilers/profilers.h"

static enum hardware_use use_of(const char *line)
{
    char arguments[128];
    size_t size = (size_t)snprintf(arguments, sizeof(arguments), "%s", line);

    for (size_t i = 0; i < size; i++)
        if (arguments[i] == ' ')
            arguments[i] = '\0';
    return profiler_use("perf", arguments, size);
}

TEST(only_some_perf_commands_profile)
{
    assert_int_equal(use_of("/usr/bin/perf record -g ls"), USES_SAMPLER);
    assert_int_equal(use_of("perf --debug verbose=2 --no-pager top"), USES_SAMPLER);
    assert_int_equal(use_of("perf mem -t load record ls"), USES_SAMPLER);
    assert_int_equal(use_of("perf c2c rec"), USES_SAMPLER);
    assert_int_equal(use_of("perf stat -- top"), USES_COUNTERS);
    assert_int_equal(use_of("perf report -i record"), USES_NOTHING);
    assert_int_equal(use_of("perf mem report -i record"), USES_NOTHING);
    assert_int_equal(use_of("perf"), USES_NOTHING);
    assert_int_equal(use_of(""), USES_NOTHING);
}

TEST(names_may_be_cut_or_versioned)
{
    assert_true(profiler_has_name("perf_5.10", "perf"));
    assert_true(profiler_has_name("a-very-long-nam", "a-very-long-name-indeed"));
    assert_false(profiler_has_name("perf-exec", "perf"));
    assert_false(profiler_has_name("per", "perf"));
}

#define ROOT "Name:\tx\nUid:\t0\t0\t0\t0\nCapEff:\t000001ffffffffff\n"
#define PERFMON "Name:\tx\nUid:\t7\t7\t7\t7\nCapEff:\t0000004000000000\n"
#define SET_UID "Name:\tx\nUid:\t7\t0\t0\t0\nCapEff:\t000001ffffffffff\n"
#define CONTAINER_ROOT "Name:\tx\nUid:\t0\t0\t0\t0\nCapEff:\t00000000a80425fb\n"
#define WHOLE_MAP "         0          0 4294967295\n"

static struct profilers profilers;

/* This process, as a made-up /proc shows it, is a profiler that has just been found. */
static void begin(const char *status, const char *uid_map, const char *paranoid)
{
    static struct platform platform;
    static char *programs[] = {"AMDuProfCLI"};
    const char *root = test_folder();

    platform = (struct platform){.roots = {root, root}, .cpu.has_ibs = true};
    test_write("AMDuProfCLI\n", "%s/%d/comm", root, getpid());
    test_write("AMDuProfCLI", "%s/%d/cmdline", root, getpid());
    test_write(status, "%s/%d/status", root, getpid());
    test_write(uid_map, "%s/%d/uid_map", root, getpid());
    test_write(paranoid, "%s/sys/kernel/perf_event_paranoid", root);
    assert_int_equal(profilers_init(&profilers, &platform), 0);
    profilers_set_programs(&profilers, programs, 1);
    assert_null(profilers_refresh(&profilers, 1).on_counters);
    profilers.needs_scan = true;
}

TEST(a_profiler_gets_15_minutes)
{
    begin(ROOT, WHOLE_MAP, "2");
    assert_non_null(profilers_refresh(&profilers, 1).on_sampler);
    assert_non_null(profilers_refresh(&profilers, 900 * NS_PER_SECOND).on_sampler);
    assert_null(profilers_refresh(&profilers, 901 * NS_PER_SECOND).on_counters);
    profilers_free(&profilers);
}

TEST(a_name_gets_only_what_its_process_could_use)
{
    static const struct {
        const char *status, *uid_map, *paranoid;
        enum hardware_use expected;
    } cases[] = {
        {ROOT, WHOLE_MAP, "3", USES_SAMPLER},
        {PERFMON, WHOLE_MAP, "3", USES_SAMPLER},
        {ROOT, "         0       1000          1\n", "3", USES_NOTHING},
        {ROOT, "", "3", USES_NOTHING},
        {SET_UID, WHOLE_MAP, "3", USES_NOTHING},
        {CONTAINER_ROOT, WHOLE_MAP, "4", USES_NOTHING},
        {CONTAINER_ROOT, WHOLE_MAP, "2", USES_COUNTERS},
        {CONTAINER_ROOT, WHOLE_MAP, "1", USES_SAMPLER},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        begin(cases[i].status, cases[i].uid_map, cases[i].paranoid);

        struct claims claims = profilers_refresh(&profilers, 1);

        assert_int_equal(!!claims.on_counters + !!claims.on_sampler, cases[i].expected);
        profilers_free(&profilers);
    }
}

TEST(the_unprivileged_get_15_minutes_in_any_hour_however_often_they_start)
{
    static bool yielded[4 * 3600];

    for (uint64_t seed = 1; seed <= 4; seed++) {
        uint64_t state = seed, in_last_hour = 0, most = 0;

        begin(CONTAINER_ROOT, WHOLE_MAP, "1");
        for (size_t second = 0; second < ARRAY_LENGTH(yielded); second++) {
            /* As if it were a new process, or had ended. */
            profilers.candidates[0].yield_until_ns = random_below(&state, seed) ? 1 : 0;
            yielded[second] =
                profilers_refresh(&profilers, (int64_t)(second + 1) * NS_PER_SECOND).on_sampler;
            in_last_hour += yielded[second];
            in_last_hour -= second >= 3600 && yielded[second - 3600];
            most = in_last_hour > most ? in_last_hour : most;
        }
        assert_in_range(most, seed == 1 ? 890 : 200, 900);
        assert_true(in_last_hour > 0);
        profilers_free(&profilers);
    }
}

RUN_TESTS(CASE(only_some_perf_commands_profile), CASE(names_may_be_cut_or_versioned),
          CASE(a_profiler_gets_15_minutes), CASE(a_name_gets_only_what_its_process_could_use),
          CASE(the_unprivileged_get_15_minutes_in_any_hour_however_often_they_start))
