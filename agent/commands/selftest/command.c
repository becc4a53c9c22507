#include "agent/commands/selftest/selftest.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/borrow.h"
#include "agent/commands/command.h"
#include "agent/daemon/setup.h"

struct options {
    struct arguments arguments;
    struct config_flags config;
    const char *format, *control_socket;
};

static int test_and_print(const struct setup *setup, const struct options *options)
{
    struct selftest test;
    struct health health =
        selftest_run(&test, &setup->platform, setup->config.collectors.op.period);
    int status = EXIT_SUCCESS;

    if (health.state != HEALTH_RUNNING)
        status = command_fail(EXIT_FAILURE, "there is no memory sampler to test: %s; %s",
                              health.cause, health.fix);
    else if (strcmp(options->format, "json") == 0)
        status = command_print_json(selftest_json(&test));
    else
        selftest_print(&test, stdout);
    if (!selftest_passed(&test))
        status = EXIT_FAILURE;
    selftest_free(&test);
    return status;
}

static int run_selftest(const void *given)
{
    const struct options *options = given;
    int lease = borrow_hardware(options->control_socket);
    struct setup setup;
    int status = setup_begin(&setup, &options->config, SETUP_COMMAND);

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
    .examples = (const struct example[]){
        {"Check the sampler, and save the table",
         "sudo ibs_exporter selftest > selftest.md"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_FORMAT(format, "text|json"),
        FLAG_CONTROL_SOCKET(control_socket),
        FLAGS_ROOTS(config.roots),
        {0}},
    .run = run_selftest,
};
/* clang-format on */
