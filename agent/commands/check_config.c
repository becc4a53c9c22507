#include <stdlib.h>

#include "agent/base/text.h"
#include "agent/commands/config_file.h"
#include "agent/opener/privileges.h"

static int check_config(const struct options *options)
{
    const char *path = options->operands.items[0];
    struct buffer bytes = {0}, problem = {0};
    struct config config = {0};
    int status = EXIT_SUCCESS;

    bool was_read = config_file_read(&bytes, path, &problem);

    if (privileges_drop_all()) {
        status = command_fail(EXIT_FAILURE, "cannot drop our capabilities");
    } else if (!was_read || !config_file_parse(&config, &bytes, path, options, &problem)) {
        text_print_line(stderr, "%s", buffer_text(&problem));
        status = EXIT_USAGE;
    } else if (!config_print(&config, stdout)) {
        status = command_fail(EXIT_FAILURE, "cannot print the configuration");
    }
    config_free(&config);
    buffer_free(&bytes);
    buffer_free(&problem);
    return status;
}

const struct command check_config_command = {
    .name = "check-config",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Check a configuration file, and print the configuration that it gives",
    .flags = (const struct flag *const[]){&flag_sysfs, NULL},
    .run = check_config,
};
