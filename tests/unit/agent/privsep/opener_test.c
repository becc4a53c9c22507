#include "tests/unit/test.h"

#include "agent/privsep/opener_process.h"

#define SYSFS "tests/unit/sysfs"

TEST(the_opener_refuses_all_but_our_kinds_of_event)
{
    enum {
        NOBODY,
        STAT,
        ALL
    };
    static const struct {
        struct perf_request request;
        int allowed_to;
    } rows[] = {
        {{.type = 11, .pmu = "ibs_op", .period = 10000, .sample_type = PERF_SAMPLE_RAW}, ALL},
        {{.type = PERF_TYPE_SOFTWARE, .period = 101}, ALL},
        {{.type = PERF_TYPE_RAW, .period = 10000, .sample_type = PERF_SAMPLE_DATA_SRC}, ALL},
        {{.type = 12, .pmu = "msr"}, ALL},
        {{.type = PERF_TYPE_RAW, .task = 5, .cpu = ANY_CPU, .flags = INHERIT}, STAT},
        {{.type = PERF_TYPE_RAW, .task = 5, .config = CONFIG_EBB, .flags = PIN_EXCLUSIVELY}, STAT},
        {{.type = PERF_TYPE_RAW, .task = 5, .flags = PIN_EXCLUSIVELY}, NOBODY},
        {{.type = PERF_TYPE_RAW, .config = CONFIG_EBB, .flags = PIN_EXCLUSIVELY}, NOBODY},
        {{.type = PERF_TYPE_RAW, .period = 16}, NOBODY},
        {{.type = 11, .pmu = "ibs_op", .period = 16}, NOBODY},
        {{.type = 11, .pmu = "ibs_op", .config = 1}, NOBODY},
        {{.type = 12, .pmu = "msr", .period = 10000}, NOBODY},
        {{.type = 13, .pmu = "kprobe"}, NOBODY},
        {{.type = 13, .pmu = "msr"}, NOBODY},
        {{.type = 13, .pmu = "msr/../kprobe"}, NOBODY},
        {{.type = 13}, NOBODY},
        {{.type = PERF_TYPE_TRACEPOINT}, NOBODY},
        {{.type = PERF_TYPE_BREAKPOINT}, NOBODY},
        {{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT}, NOBODY},
        {{.type = PERF_TYPE_SOFTWARE, .period = 10000, .sample_type = PERF_SAMPLE_STACK_USER},
         NOBODY},
        {{.type = PERF_TYPE_SOFTWARE, .cpu = ANY_CPU}, NOBODY},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        if (opener_allows(&(struct opener_policy){{SYSFS}, false}, &rows[i].request) +
                opener_allows(&(struct opener_policy){{SYSFS}, true}, &rows[i].request) !=
            rows[i].allowed_to)
            fail_msg("row %zu", i);
}

RUN_TESTS(CASE(the_opener_refuses_all_but_our_kinds_of_event))
