/* `help` and `version`. */
#include <stdio.h>
#include <stdlib.h>

#include "agent/base/table.h"
#include "agent/commands/command.h"
#include "collectors/base/nearest.h"

const struct command *command_find(const char *name)
{
    struct nearest nearest = {.typed = name};

    for (size_t i = 0; i < command_count; i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        nearest_offer(&nearest, commands[i]->name, strlen(commands[i]->name));
    }
    if (nearest_is_close(&nearest))
        command_fail(0, "unknown command \"%s\"; did you mean %s?", name, nearest.words[0]);
    else
        command_fail(0, "unknown command \"%s\"; see --help", name);
    return NULL;
}

void command_print_help(const struct command *command)
{
    const struct table table = {COLUMNS({"command", -13}, {"summary", 0}), .start = "  "};
    struct buffer out = {0};

    flags_print_help(command);
    if (command != &agent_command)
        return;
    buffer_add_text(&out, "\nOther commands, each with its own --help:\n");
    for (size_t i = 0; i < command_count; i++)
        TABLE_ROW(&out, &table, commands[i]->name, commands[i]->summary);
    buffer_add_text(&out, "\nExit status: 0 success, 1 failure, 2 bad usage or configuration.\n");
    command_print(&out);
}

static int run_help(const void *given)
{
    const struct string_list *names = &((const struct arguments *)given)->operands;
    const struct command *command = names->count ? command_find(names->items[0]) : &agent_command;

    if (command)
        command_print_help(command);
    return command ? EXIT_SUCCESS : EXIT_USAGE;
}

static int run_version(const void *unused)
{
    (void)unused;
    puts("ibs_exporter " IBS_VERSION);
    return EXIT_SUCCESS;
}

/* clang-format off */
const struct command help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .max_operands = 1,
    .summary = "Show the commands, or the flags and examples of one",
    .examples = (const struct example[]){{"How to use `explain`", "ibs_exporter help explain"}, {0}},
    .options_size = sizeof(struct arguments),
    .flags = (const struct flag[]){{0}},
    .run = run_help,
};

const struct command version_command = {
    .name = "version",
    .operands = "",
    .summary = "Show the version",
    .examples = (const struct example[]){{"For a bug report", "ibs_exporter version"}, {0}},
    .options_size = sizeof(struct arguments),
    .flags = (const struct flag[]){{0}},
    .run = run_version,
};
/* clang-format on */
