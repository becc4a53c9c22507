#include "agent/commands/command.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/text.h"
#include "collectors/base/nearest.h"

#define HELP_COLUMN 34

const struct flag flag_config_file = {"config.file", FLAG_VALUE, OPTION(config_file), "FILE",
                                      "YAML configuration; flags beat it"};
const struct flag flag_web_config_file = {"web.config.file", FLAG_VALUE, OPTION(web_config_file),
                                          "FILE", "TLS and passwords, for HTTP and gRPC"};
const struct flag flag_control_socket = {"control.socket", FLAG_VALUE, OPTION(control_socket),
                                         "PATH",
                                         "for pause and resume (" CONFIG_CONTROL_SOCKET ")"};
const struct flag flag_host_name = {"host.name", FLAG_VALUE, OPTION(host_name), "NAME",
                                    "for overrides, streams and OTLP (this host's name)"};
const struct flag flag_sysfs = {"path.sysfs", FLAG_VALUE, OPTION(roots.sysfs), "DIR",
                                "where sysfs is mounted (/sys)"};
const struct flag flag_procfs = {"path.procfs", FLAG_VALUE, OPTION(roots.procfs), "DIR",
                                 "where procfs is mounted (/proc)"};
const struct flag flag_devfs = {"path.devfs", FLAG_VALUE, OPTION(roots.devfs), "DIR",
                                "where the devices are (/dev)"};
const struct flag flag_ca_file = {"tls.ca-file", FLAG_VALUE, OPTION(tls.ca_file), "FILE",
                                  "trust these certificates, not the system's"};
const struct flag flag_cert_file = {"tls.cert-file", FLAG_VALUE, OPTION(tls.cert_file), "FILE",
                                    "present this certificate"};
const struct flag flag_key_file = {"tls.key-file", FLAG_VALUE, OPTION(tls.key_file), "FILE",
                                   "and its key"};
const struct flag flag_headers_file = {"headers-file", FLAG_VALUE, OPTION(headers_file), "FILE",
                                       "send these lines of `Name: value`"};

static const struct flag flag_help = {"help", FLAG_SWITCH, OPTION(help), NULL, "show this help"};

int command_fail(int status, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    text_print_line(stderr, "ibs_exporter: %s", message);
    return status;
}

int command_print(struct buffer *out)
{
    int status = out->failed ? command_fail(EXIT_FAILURE, "out of memory") : EXIT_SUCCESS;

    fputs(buffer_text(out), stdout);
    buffer_free(out);
    return status;
}

int command_print_json(json_t *document)
{
    struct buffer out = {0};

    json_add_to(&out, document);
    return command_print(&out);
}

static bool push(struct string_list *list, char *item)
{
    char **items = reallocarray(list->items, list->count + 2, sizeof(*items));

    if (!items)
        return command_fail(false, "out of memory");
    list->items = items;
    items[list->count++] = item;
    items[list->count] = NULL;
    return true;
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
    for (const struct flag *const *flag = command->flags; *flag; flag++) {
        if (strcmp((*flag)->name, name) == 0)
            return *flag;
        nearest_offer(&nearest, (*flag)->name, strlen((*flag)->name));
    }
    if (nearest_is_close(&nearest))
        command_fail(0, "unknown flag --%s; did you mean --%s?", name, nearest.words[0]);
    else
        command_fail(0, "unknown flag --%s; see --help", name);
    return NULL;
}

/* Moves `*arguments` on if the value is the next argument. */
static bool take_flag(struct options *options, const struct flag *flag, char ***arguments)
{
    void *field = (char *)options + flag->offset;
    char *value = strchr(**arguments, '=');

    if (flag->kind == FLAG_SWITCH) {
        *(bool *)field = true;
        return !value || command_fail(false, "--%s takes no value", flag->name);
    }
    value = value ? value + 1 : *++*arguments;
    if (!value)
        return command_fail(false, "--%s needs a value: %s", flag->name, flag->value_name);
    if (!is_allowed(flag, value))
        return command_fail(false, "--%s: expected %s, not \"%s\"", flag->name, flag->value_name,
                            value);
    if (flag->kind == FLAG_LIST)
        return push(field, value);
    *(const char **)field = value;
    return true;
}

static bool check_operands(const struct options *options, const struct command *command)
{
    const struct string_list *operands = &options->operands;

    if (operands->count > command->max_operands)
        return command_fail(false, "unexpected argument \"%s\"; see --help",
                            operands->items[command->max_operands]);
    return operands->count >= command->min_operands ||
           command_fail(false, "%s needs %s; see --help", command->name, command->operands);
}

static bool check_tls_flags(const struct options *options)
{
    return !options->tls.cert_file == !options->tls.key_file ||
           command_fail(false, "--tls.cert-file and --tls.key-file go together");
}

bool options_parse(struct options *options, const struct command *command, char **arguments)
{
    bool past_flags = false;

    *options = (struct options){
        .roots = {"/sys", "/proc", "/dev"}, .log_level = "info", .log_format = "logfmt"};
    for (; *arguments; arguments++) {
        if (past_flags || (*arguments)[0] != '-' || !(*arguments)[1]) {
            past_flags |= command->operands_are_command;
            options->operands_after_dashes += past_flags;
            if (!push(&options->operands, *arguments))
                return false;
        } else if (strcmp(*arguments, "--") == 0) {
            past_flags = true;
        } else {
            const struct flag *flag = find_flag(command, *arguments);

            if (!flag || !take_flag(options, flag, &arguments))
                return false;
        }
    }
    return options->help || (check_operands(options, command) && check_tls_flags(options));
}

bool options_format_is(const struct options *options, const char *format)
{
    return strcmp(options->format ? options->format : "text", format) == 0;
}

void options_free(struct options *options)
{
    free(options->grpc_listen.items);
    free(options->web_listen.items);
    free(options->require.items);
    free(options->events.items);
    free(options->operands.items);
}

static void print_flag(const struct flag *flag)
{
    int width = printf("  --%s%s%s", flag->name, flag->value_name ? "=" : "",
                       flag->value_name ? flag->value_name : "");

    if (width >= HELP_COLUMN)
        printf("\n%*s%s\n", HELP_COLUMN, "", flag->help);
    else
        printf("%*s%s\n", HELP_COLUMN - width, "", flag->help);
}

void command_print_help(const struct command *command)
{
    printf("usage: ibs_exporter %s%s[FLAGS]%s%s\n\n%s.\n\nFlags:\n", command->name,
           *command->name ? " " : "", *command->operands ? " " : "", command->operands,
           command->summary);
    for (const struct flag *const *flag = command->flags; *flag; flag++)
        print_flag(*flag);
    print_flag(&flag_help);
}
