#include "agent/commands/selftest/selftest.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/borrow.h"
#include "agent/daemon/setup.h"

static int test_and_print(const struct setup *setup, const struct options *options)
{
    struct selftest test;
    struct health health = selftest_run(&test, &setup->platform, setup->config.op.period);
    int status = EXIT_SUCCESS;

    if (health.state != HEALTH_RUNNING)
        status = command_fail(EXIT_FAILURE, "there is no memory sampler to test: %s; %s",
                              health.cause, health.fix);
    else if (options_format_is(options, "json"))
        status = command_print_json(selftest_json(&test));
    else
        selftest_print(&test, stdout);
    if (!selftest_passed(&test))
        status = EXIT_FAILURE;
    selftest_free(&test);
    return status;
}

static int run_selftest(const struct options *options)
{
    int lease = borrow_hardware(options);
    struct setup setup;
    int status = setup_begin(&setup, options, false);

    if (status == EXIT_SUCCESS)
        status = test_and_print(&setup, options);
    setup_end(&setup);
    close(lease);
    return status;
}

/* clang-format off */
const struct command selftest_command = {
    .name = "selftest",
    .operands = "",
    .summary = "Check the memory sampler against work whose answer is known, and measure its cost",
    .flags = (const struct flag *const[]){
        &(const struct flag){"format", FLAG_VALUE, OPTION(format), "text|json", "how to print (text)"},
        &flag_control_socket, &flag_sysfs, &flag_procfs, &flag_devfs,
        NULL},
    .run = run_selftest,
};
/* clang-format on */
