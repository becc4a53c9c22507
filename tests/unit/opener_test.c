#include "tests/unit/test.h"

#include "agent/opener/serve.h"

TEST(the_opener_refuses_all_but_our_kinds_of_event)
{
    const struct opener_policy policy = {{11, -1}};
    static const struct {
        struct perf_request request;
        bool allowed;
    } rows[] = {
        {{.type = 11, .period = 10000, .sample_type = PERF_SAMPLE_RAW}, true},
        {{.type = PERF_TYPE_SOFTWARE, .period = 101}, true},
        {{.type = 11, .period = 16}, false},
        {{.type = 12, .period = 10000}, false},
        {{.type = UINT32_MAX, .period = 10000}, false},
        {{.type = PERF_TYPE_TRACEPOINT, .period = 10000}, false},
        {{.type = PERF_TYPE_BREAKPOINT, .period = 10000}, false},
        {{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_BPF_OUTPUT}, false},
        {{.type = 11, .period = 10000, .sample_type = PERF_SAMPLE_STACK_USER}, false},
        {{.type = 11, .period = 10000, .cpu = UINT32_MAX}, false},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++)
        if (opener_allows(&policy, &rows[i].request) != rows[i].allowed)
            fail_msg("row %zu", i);
}

RUN_TESTS(CASE(the_opener_refuses_all_but_our_kinds_of_event))
