/* Prints a page of the manual with its generated part made anew from the table that it describes.
 */
#include <stdlib.h>

#include "agent/commands/command.h"
#include "agent/render/metrics/family.h"
#include "config/keys.h"
#include "config/overrides.h"
#include "config/types.h"

#define BEGIN_MARK "begin generated: ./dev docs"
#define END_MARK "end generated"

static void print_allowed(const struct key *key)
{
    char min[UNITS_TEXT_SIZE], max[UNITS_TEXT_SIZE];

    if (key->quantity)
        printf(" %s %s to %s.", key->zero_is_off ? "0 (off), or" : "From",
               key->quantity->format(key->min, min), key->quantity->format(key->max, max));
    for (size_t i = 0; key->choices && key->choices[i]; i++)
        printf("%s `%s`%s", i ? "," : " One of", key->choices[i], key->choices[i + 1] ? "" : ".");
}

static void print_entry_keys(const char *title, const struct key_table *table)
{
    printf("\n%s\n\n| Key | Default | Meaning |\n|---|---|---|\n", title);
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        printf("| `%s` | `%s` | %s", key->path, key->preset ? key->preset : "\"\"", key->help);
        print_allowed(key);
        puts(" |");
    }
}

static bool print_keys(void)
{
    struct config defaults;
    struct config_error error;
    bool printed = config_load(&defaults, "", 0, NULL, &error);

    puts("| Key | Default | Meaning |\n|---|---|---|");
    for (size_t i = 0; printed && i < config_keys.count; i++) {
        const struct key *key = &config_keys.keys[i];
        char *value = key_format(key, &defaults);

        printed = value != NULL;
        printf("| `%s` | `%s` | %s", key->path, value ? value : "", key->help);
        print_allowed(key);
        puts(key->needs_restart ? " Needs a restart. |" : " |");
        free(value);
    }
    print_entry_keys(
        "An entry of `push` or `otlp` has these keys. A relative path starts at the file's folder.",
        &destination_keys);
    print_entry_keys("An entry of `rules` has these.", &rule_keys);
    print_entry_keys("The `match` of an override has these. Each takes one value or a list.",
                     &match_keys);
    config_free(&defaults);
    return printed;
}

static void print_values(const struct words *words)
{
    const char *separator = " (";

    for (size_t i = 0; i < words->count; i++) {
        if (words->names[i]) {
            printf("%s%s", separator, words->names[i]);
            separator = ", ";
        }
    }
    putchar(')');
}

static bool print_families(void)
{
    const size_t first_axis = 2; /* after sampler and cpu_node */

    puts("| Family | Type | Labels | Meaning |\n|---|---|---|---|");
    for (const struct family *family = families(); family->name; family++) {
        printf("| `%s` | %s | ", family->name, family_type_name(family->type));
        for (size_t i = 0; family->labels[i]; i++) {
            const struct words *axis =
                i - first_axis < ARRAY_LENGTH(family->axes) ? family->axes[i - first_axis] : NULL;

            printf("%s`%s`", i ? ", " : "", family->labels[i]);
            if (axis && axis != &source_words)
                print_values(axis);
        }
        printf(" | %s |\n", family->help);
    }
    return true;
}

static void print_roff(const char *before, const char *text)
{
    fputs(before, stdout);
    for (; *text; text++)
        printf(*text == '-' ? "\\%c" : "%c", *text);
}

static bool print_commands(void)
{
    for (size_t i = 0; i <= command_count; i++) {
        const struct command *command = i ? commands[i - 1] : &agent_command;

        print_roff(i ? ".SS ibs_exporter " : ".SS ibs_exporter", command->name);
        print_roff(*command->operands ? " [FLAGS] " : " [FLAGS]", command->operands);
        print_roff("\n", command->summary);
        puts(".\n.PP\n.RS\n.nf");
        for (const struct example *example = command->examples; example->line; example++) {
            print_roff("# ", example->purpose);
            print_roff("\n$ ", example->line);
            putchar('\n');
        }
        puts(".fi\n.RE");
        for (const struct flag *flag = command->flags; flag->name; flag++) {
            print_roff(".TP\n.B \\-\\-", flag->name);
            if (flag->value_name)
                print_roff("=", flag->value_name);
            print_roff("\n\\&", flag->help);
            putchar('\n');
        }
    }
    return true;
}

static bool print_part(const char *page)
{
    if (strcmp(page, "commands") == 0)
        return print_commands();
    return strcmp(page, "metrics") == 0 ? print_families() : print_keys();
}

int main(int argc, char **argv)
{
    struct buffer page = {0};
    bool was_read = argc == 3 && buffer_add_file(&page, argv[2], SIZE_MAX) == 0;
    const char *text = buffer_text(&page);
    const char *begin = strstr(text, BEGIN_MARK), *end = begin ? strstr(begin, END_MARK) : NULL;
    bool printed = was_read && end;

    if (printed) {
        printf("%.*s\n", (int)(strchrnul(begin, '\n') - text), text);
        printed = print_part(argv[1]);
        while (end > begin && end[-1] != '\n')
            end--;
        fputs(end, stdout);
    } else {
        fputs("usage: reference configuration|metrics|commands PAGE (which must have its marks)\n",
              stderr);
    }
    buffer_free(&page);
    return printed ? EXIT_SUCCESS : EXIT_FAILURE;
}
