/* `explain`: whether memory was slower, why, and what to change. */
#include <stdlib.h>
#include <string.h>

#include "agent/commands/command.h"
#include "agent/commands/compare/sides.h"
#include "agent/render/explain_text.h"

#define SHOWN_AS_TEXT 10
#define SHOWN_AS_JSON 1000

struct options {
    struct arguments arguments;
    struct compare_options compare;
};

static int run_explain(const void *given)
{
    const struct options *options = given;
    const char *format = options->compare.ranking.format;
    struct sides sides = {0};
    int status = sides_parse(&sides, &options->compare, SUBJECT_FINDINGS,
                             strcmp(format, "json") == 0 ? SHOWN_AS_JSON : SHOWN_AS_TEXT);

    if (status == EXIT_SUCCESS)
        status = sides_read(&sides, &options->compare, &options->arguments.operands, NULL);
    if (status == EXIT_SUCCESS)
        status =
            sides_print(&sides, comparison_explain(&sides.comparison), format, explain_write_text);
    sides_free(&sides);
    return status;
}

/* clang-format off */
const struct command explain_command = {
    .name = "explain",
    .operands = "[SOURCE...]",
    .max_operands = SIZE_MAX,
    .summary = "Say whether memory was slower than in the hour before, why, and what to change",
    .examples = (const struct example[]){
        {"What slows memory now?",
         "sudo ibs_exporter explain"},
        {"What slowed the database last night?",
         "sudo ibs_exporter explain --at 03:12 --group prod/postgres-0"},
        {"The same for one host of a collector's archive",
         "ibs_exporter explain /var/lib/ibs_archive --host db-7 --at 03:12"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_FORMAT(compare.ranking.format, "text|json"),
        {"limit", FLAG_VALUE, OPTION(compare.ranking.limit), "N",
         .help = "findings (10 as text, 1000 as JSON)"},
        FLAGS_SELECTION(compare.ranking),
        FLAGS_BASELINE(compare),
        FLAGS_SOURCES(compare.sources),
        {0}},
    .run = run_explain,
};
/* clang-format on */
