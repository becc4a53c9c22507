#include "agent/commands/flags.h"

#include <stdlib.h>
#include <string.h>

#include "agent/base/table.h"
#include "agent/commands/command.h"
#include "collectors/base/array.h"
#include "collectors/base/nearest.h"

#define FLAG_WIDTH 31

static const struct flag flag_help = {"help", FLAG_SWITCH, offsetof(struct arguments, help),
                                      .help = "show this help"};

/* The list always has a NULL after its last item. */
static int push(struct string_list *list, char *item)
{
    size_t length = list->count ? list->count + 1 : 0;

    if (!ARRAY_EXTEND(list->items, length, length ? 1 : 2))
        return command_fail(EXIT_FAILURE, "out of memory");
    list->items[list->count++] = item;
    return 0;
}

static bool is_allowed(const struct flag *flag, const char *value)
{
    if (!strchr(flag->value_name, '|'))
        return true;
    for (const char *choice = flag->value_name;; choice++) {
        size_t length = strcspn(choice, "|");

        if (length == strlen(value) && strncmp(choice, value, length) == 0)
            return true;
        choice += length;
        if (!*choice)
            return false;
    }
}

static const struct flag *find_flag(const struct command *command, const char *argument)
{
    char name[64];
    struct nearest nearest = {.typed = name};
    const char *start = argument + strspn(argument, "-");

    snprintf(name, sizeof(name), "%.*s", (int)strcspn(start, "="), start);
    if (strcmp(name, "help") == 0 || strcmp(name, "h") == 0)
        return &flag_help;
    for (const char *const *full = command->short_flags; full && *full; full++)
        if (name[0] == **full && !name[1])
            snprintf(name, sizeof(name), "%s", *full);
    /* No abbreviations: one that works today would break when a later release adds a flag. */
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        if (strcmp(flag->name, name) == 0)
            return flag;
        nearest_offer(&nearest, flag->name, strlen(flag->name));
    }
    if (nearest_is_close(&nearest))
        command_fail(0, "unknown flag --%s; did you mean --%s?", name, nearest.words[0]);
    else
        command_fail(0, "unknown flag --%s; see --help", name);
    return NULL;
}

/* Moves `*arguments` on if the value is the next argument. */
static int take_flag(void *options, const struct flag *flag, char ***arguments)
{
    void *field = (char *)options + flag->offset;
    char *value = strchr(**arguments, '=');

    if (flag->kind == FLAG_SWITCH) {
        *(bool *)field = true;
        return value ? command_fail(EXIT_USAGE, "--%s takes no value", flag->name) : 0;
    }
    value = value ? value + 1 : *++*arguments;
    if (!value)
        return command_fail(EXIT_USAGE, "--%s needs a value: %s", flag->name, flag->value_name);
    if (!is_allowed(flag, value))
        return command_fail(EXIT_USAGE, "--%s: expected %s, not \"%s\"", flag->name,
                            flag->value_name, value);
    if (flag->kind == FLAG_LIST)
        return push(field, value);
    *(const char **)field = value;
    return 0;
}

static bool check_operands(const struct arguments *options, const struct command *command)
{
    const struct string_list *operands = &options->operands;

    if (operands->count > command->max_operands)
        return command_fail(false, "unexpected argument \"%s\"; see --help",
                            operands->items[command->max_operands]);
    return operands->count >= command->min_operands ||
           command_fail(false, "%s needs %s; see --help", command->name, command->operands);
}

bool flags_check_tls(const struct client_tls *tls)
{
    return !tls->cert_file == !tls->key_file ||
           command_fail(false, "--tls.cert-file and --tls.key-file go together");
}

int flags_parse(void *options, const struct command *command, char **arguments)
{
    struct arguments *common = options;
    bool past_flags = false;
    int status = 0;

    for (const struct flag *flag = command->flags; flag->name; flag++)
        if (flag->preset)
            *(const char **)((char *)options + flag->offset) = flag->preset;

    for (; !status && *arguments; arguments++) {
        if (past_flags || (*arguments)[0] != '-' || !(*arguments)[1]) {
            past_flags |= command->operands_are_command;
            common->operands_after_dashes += past_flags;
            status = push(&common->operands, *arguments);
        } else if (strcmp(*arguments, "--") == 0) {
            past_flags = true;
        } else {
            const struct flag *flag = find_flag(command, *arguments);

            status = flag ? take_flag(options, flag, &arguments) : EXIT_USAGE;
        }
    }
    if (status)
        return status;
    return common->help || check_operands(common, command) ? 0 : EXIT_USAGE;
}

void flags_free(void *options, const struct command *command)
{
    for (const struct flag *flag = command->flags; flag->name; flag++)
        if (flag->kind == FLAG_LIST)
            free(((struct string_list *)((char *)options + flag->offset))->items);
    free(((struct arguments *)options)->operands.items);
}

static void add_flag(struct buffer *out, const struct flag *flag)
{
    const struct table table = {COLUMNS({"flag", -FLAG_WIDTH}, {"help", 0}), .start = "  "};
    char usage[128];

    snprintf(usage, sizeof(usage), "--%s%s%s", flag->name, flag->value_name ? "=" : "",
             flag->value_name ? flag->value_name : "");
    if (strlen(usage) > FLAG_WIDTH)
        TABLE_ROW(out, &table, usage);
    TABLE_ROW(out, &table, strlen(usage) > FLAG_WIDTH ? "" : usage, flag->help);
}

void flags_print_help(const struct command *command)
{
    struct buffer out = {0};

    buffer_printf(&out, "usage: ibs_exporter %s%s[FLAGS]%s%s\n\n%s.\n\nExamples:\n", command->name,
                  *command->name ? " " : "", *command->operands ? " " : "", command->operands,
                  command->summary);
    for (const struct example *example = command->examples; example->line; example++)
        buffer_printf(&out, "  # %s\n  $ %s\n", example->purpose, example->line);
    buffer_add_text(&out, "\nFlags:\n");
    for (const struct flag *flag = command->flags; flag->name; flag++)
        add_flag(&out, flag);
    add_flag(&out, &flag_help);
    command_print(&out);
}
