#include <stdlib.h>

#include "agent/base/text.h"
#include "agent/commands/command.h"
#include "agent/daemon/config_file.h"
#include "agent/daemon/outputs.h"
#include "agent/net/web_settings.h"
#include "agent/privsep/privileges.h"

struct options {
    struct arguments arguments;
    struct config_flags config;
    const char *reload_from, *web_config_file;
    bool open_files;
};

struct file {
    const char *path;
    struct buffer bytes;
    struct config config;
};

static bool parse(struct file *file, const struct options *options, const struct config_host *host,
                  struct buffer *problem)
{
    return config_file_parse(&file->config, &file->bytes, file->path, &options->config, host,
                             problem);
}

/* With a copy, whose paths start at the file's folder: the original is printed as it was written.
 */
static bool opens_destinations(const struct file *file, const struct options *options,
                               const struct config_host *host, struct buffer *problem)
{
    struct file copy = {file->path, file->bytes, {0}};
    struct config *config = &copy.config;
    bool is_good = parse(&copy, options, host, problem) &&
                   config_resolve_paths(config, file->path) && outputs_check(config, problem);

    config_free(config);
    return is_good;
}

static bool opens_web_config(const char *path, struct buffer *problem)
{
    struct web_settings *settings = web_settings_load(path, NULL, problem);

    web_settings_unref(settings);
    return settings != NULL;
}

static int check(struct file *file, struct file *running, const struct options *options,
                 struct buffer *problem)
{
    bool was_read = config_file_read(&file->bytes, file->path, problem) &&
                    config_file_read(&running->bytes, running->path, problem);

    if (privileges_drop_all())
        return command_fail(EXIT_FAILURE, "cannot drop our capabilities");

    struct config_host host = config_file_host(&options->config);

    if (!was_read || !parse(file, options, &host, problem) ||
        (options->open_files && !opens_destinations(file, options, &host, problem)) ||
        (options->web_config_file && !opens_web_config(options->web_config_file, problem)))
        return EXIT_USAGE;
    if (!config_print(&file->config, stdout))
        return command_fail(EXIT_FAILURE, "cannot print the configuration");

    /* The older file comes last, so that its faults hide none of the new one's. */
    if (!parse(running, options, &host, problem))
        return EXIT_USAGE;
    return !running->path || config_file_may_follow(&running->config, &file->config, problem)
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static int check_config(const void *given)
{
    const struct options *options = given;
    struct file file = {.path = options->arguments.operands.items[0]};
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
    .examples = (const struct example[]){
        {"What would this host get from the file?",
         "ibs_exporter check-config --host.name=db-7 --cpu=zen4 fleet.yaml"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_HOST_NAME(config.host_name),
        {"cpu", FLAG_VALUE, OPTION(config.cpu), CONFIG_CPU_NAMES,
         .help = "the processor that overrides match (this machine's)"},
        {"reload-from", FLAG_VALUE, OPTION(reload_from), "FILE",
         .help = "exit 1 if an agent that runs with this file would need a restart"},
        {"open-files", FLAG_SWITCH, OPTION(open_files),
         .help = "also read the certificates and headers that it names"},
        FLAG_WEB_CONFIG_FILE(web_config_file),
        FLAGS_SYSFS_AND_PROCFS(config.roots),
        {0}},
    .run = check_config,
};
/* clang-format on */
