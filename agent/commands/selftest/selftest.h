/* Checks the machine's sampler of memory against work whose answer is known. */
#pragma once

#include "agent/base/json.h"
#include "agent/commands/selftest/cases.h"
#include "collectors/api/platform.h"

struct selftest {
    const struct platform *platform;
    struct topology *topology;
    uint32_t cpu;
    char sampler[SAMPLER_NAME_SIZE];
    const char *backend;
    double hertz;
    struct test_case *cases;
    size_t case_count;

    /* NaN if the cost is lost in the noise. */
    double sample_ns;
    double events_per_second; /* in the loop that measured it */
    uint64_t default_period;
};

/* Returns HEALTH_OK, or why it could not run. Free it either way. */
struct health selftest_run(struct selftest *test, const struct platform *platform,
                           uint64_t ibs_period);
void selftest_free(struct selftest *test);

bool selftest_passed(const struct selftest *test);
void selftest_print(const struct selftest *test, FILE *out);
json_t *selftest_json(const struct selftest *test);
