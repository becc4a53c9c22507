#include "tests/unit/test.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "collectors/profilers/command_line.h"
#include "collectors/profilers/profilers.h"

static bool perf_profiles(const char *line)
{
    char arguments[128];
    size_t size = (size_t)snprintf(arguments, sizeof(arguments), "%s", line);

    for (size_t i = 0; i < size; i++)
        if (arguments[i] == ' ')
            arguments[i] = '\0';
    return profiler_is_profiling("perf", arguments, size);
}

TEST(only_some_perf_commands_profile)
{
    assert_true(perf_profiles("/usr/bin/perf record -g ls"));
    assert_true(perf_profiles("perf --debug verbose=2 --no-pager top"));
    assert_true(perf_profiles("perf mem -t load record ls"));
    assert_true(perf_profiles("perf c2c rec"));
    assert_false(perf_profiles("perf stat -- top"));
    assert_false(perf_profiles("perf report -i record"));
    assert_false(perf_profiles("perf mem report -i record"));
    assert_false(perf_profiles("perf"));
    assert_false(perf_profiles(""));
}

TEST(names_may_be_cut_or_versioned)
{
    assert_true(profiler_has_name("perf_5.10", "perf"));
    assert_true(profiler_has_name("a-very-long-nam", "a-very-long-name-indeed"));
    assert_false(profiler_has_name("perf-exec", "perf"));
    assert_false(profiler_has_name("per", "perf"));
}

TEST(a_profiler_gets_15_minutes)
{
    static const struct platform platform = {.roots.procfs = "/proc"};
    static struct profilers profilers;
    char name[16], *programs[] = {name};

    snprintf(name, sizeof(name), "p%d", getpid());
    prctl(PR_SET_NAME, name);
    assert_int_equal(profilers_init(&profilers, &platform), 0);
    profilers_set_programs(&profilers, programs, 1);
    assert_null(profilers_refresh(&profilers, 1));
    profilers.needs_scan = true;
    assert_non_null(profilers_refresh(&profilers, 1));
    assert_non_null(profilers_refresh(&profilers, 900 * NS_PER_SECOND));
    assert_null(profilers_refresh(&profilers, 901 * NS_PER_SECOND));
    profilers_free(&profilers);
}

RUN_TESTS(CASE(only_some_perf_commands_profile), CASE(names_may_be_cut_or_versioned),
          CASE(a_profiler_gets_15_minutes))
