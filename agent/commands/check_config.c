#include <stdlib.h>

#include "agent/base/text.h"
#include "agent/commands/config_file.h"
#include "agent/opener/privileges.h"

struct file {
    const char *path;
    struct buffer bytes;
    struct config config;
};

static bool parse(struct file *file, const struct options *options, const struct config_host *host,
                  struct buffer *problem)
{
    return config_file_parse(&file->config, &file->bytes, file->path, options, host, problem);
}

static int check(struct file *file, struct file *running, const struct options *options,
                 struct buffer *problem)
{
    bool was_read = config_file_read(&file->bytes, file->path, problem) &&
                    config_file_read(&running->bytes, running->path, problem);

    if (privileges_drop_all())
        return command_fail(EXIT_FAILURE, "cannot drop our capabilities");

    struct config_host host = config_file_host(options);

    if (!was_read || !parse(file, options, &host, problem) ||
        !parse(running, options, &host, problem))
        return EXIT_USAGE;
    if (!config_print(&file->config, stdout))
        return command_fail(EXIT_FAILURE, "cannot print the configuration");
    return !running->path || config_file_may_follow(&running->config, &file->config, problem)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static int check_config(const struct options *options)
{
    struct file file = {.path = options->operands.items[0]};
    struct file running = {.path = options->reload_from};
    struct buffer problem = {0};
    int status = check(&file, &running, options, &problem);

    if (problem.size)
        text_print_line(stderr, "%s", buffer_text(&problem));
    config_free(&file.config);
    config_free(&running.config);
    buffer_free(&file.bytes);
    buffer_free(&running.bytes);
    buffer_free(&problem);
    return status;
}

/* clang-format off */
const struct command check_config_command = {
    .name = "check-config",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Check a configuration file, and print the configuration that it gives",
    .flags = (const struct flag *const[]){
        &flag_host_name,
        &(const struct flag){"cpu", FLAG_VALUE, OPTION(cpu), CONFIG_CPU_NAMES,
                             "the processor that overrides match (this machine's)"},
        &(const struct flag){"reload-from", FLAG_VALUE, OPTION(reload_from), "FILE",
                             "exit 1 if an agent that runs with this file would need a restart"},
        &flag_sysfs, &flag_procfs,
        NULL},
    .run = check_config,
};
/* clang-format on */
