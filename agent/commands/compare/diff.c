/* `diff`: what changed between two recordings, times, groups or hosts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/commands/command.h"
#include "agent/commands/compare/sides.h"
#include "agent/render/diff_text.h"

#define EXIT_REGRESSED 3
#define SHOWN_AS_TEXT 20
#define SHOWN_AS_JSON 1000

struct options {
    struct arguments arguments;
    struct compare_options compare;
    const char *fail_above;
};

/* NaN if it is none. */
static double parse_percent(const char *text)
{
    char *rest;
    double percent = strtod(text, &rest);

    return rest != text && (!*rest || strcmp(rest, "%") == 0) && percent >= 0 && isfinite(percent)
               ? percent
               : NAN;
}

static int check_usage(struct sides *sides, const struct options *options)
{
    const struct ranking_options *ranking = &options->compare.ranking;
    int status = sides_parse(sides, &options->compare,
                             ranking->by ? subject_find(ranking->by) : SUBJECT_SUMMARY,
                             strcmp(ranking->format, "json") == 0 ? SHOWN_AS_JSON : SHOWN_AS_TEXT);

    if (status != EXIT_SUCCESS)
        return status;
    if (options->arguments.operands.count < 2 && !sides->baseline.is_given)
        return command_fail(
            EXIT_USAGE,
            "diff needs two sources, or a baseline such as --baseline.offset=1d; see --help");
    if (ranking->limit && !ranking->by)
        return command_fail(EXIT_USAGE, "--limit counts rows; add --by");
    if (options->fail_above && isnan(parse_percent(options->fail_above)))
        return command_fail(EXIT_USAGE, "--fail-above: expected a percentage such as 5, not \"%s\"",
                            options->fail_above);
    return EXIT_SUCCESS;
}

/* A gate that cannot tell must not pass. */
static int gate(double certain_rise, const char *percent)
{
    if (isnan(certain_rise))
        return command_fail(
            EXIT_FAILURE, "--fail-above: nothing can be said. One side has no load cycles, has too "
                          "few samples, or varies so much that a large rise could be missed. "
                          "Record for longer, or select a steady part with --start and --end");
    if (100 * certain_rise <= parse_percent(percent))
        return EXIT_SUCCESS;
    return command_fail(EXIT_REGRESSED,
                        "load cycles for each op rose by at least %.1f%%, which is above %g%%",
                        100 * certain_rise, parse_percent(percent));
}

static int run_diff(const void *given)
{
    const struct options *options = given;
    struct string_list operands = options->arguments.operands;
    char *baseline = operands.count == 2 ? operands.items[0] : NULL;
    struct sides sides = {0};
    int status = check_usage(&sides, options);

    if (baseline)
        operands = (struct string_list){operands.items + 1, 1};
    if (status == EXIT_SUCCESS)
        status = sides_read(&sides, &options->compare, &operands, baseline);
    if (status == EXIT_SUCCESS)
        status = sides_print(&sides, comparison_diff(&sides.comparison),
                             options->compare.ranking.format, diff_write_text);
    if (status == EXIT_SUCCESS && options->fail_above)
        status = gate(sides.comparison.certain_rise, options->fail_above);
    sides_free(&sides);
    return status;
}

/* clang-format off */
const struct command diff_command = {
    .name = "diff",
    .operands = "[[BASELINE] SOURCE]",
    .max_operands = 2,
    .summary = "Say what changed between two recordings, times, groups or hosts, and where",
    .examples = (const struct example[]){
        {"Which functions wait longer than yesterday?",
         "sudo ibs_exporter diff --baseline.offset 1d --by=symbol"},
        {"Fail a build whose loads wait 5% longer",
         "ibs_exporter diff main.data branch.data --fail-above=5"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_FORMAT(compare.ranking.format, "text|json"),
        {"by", FLAG_VALUE, OPTION(compare.ranking.by), "cgroup|process|symbol|line|data|stack",
         .help = "say in which of these the change lies"},
        {"limit", FLAG_VALUE, OPTION(compare.ranking.limit), "N",
         .help = "rows (20 as text, 1000 as JSON)"},
        {"fail-above", FLAG_VALUE, OPTION(fail_above), "PERCENT",
         .help = "exit 3 if load cycles for each op surely rose by more"},
        FLAGS_SELECTION(compare.ranking),
        FLAGS_BASELINE(compare),
        FLAGS_SOURCES(compare.sources),
        {0}},
    .run = run_diff,
};
/* clang-format on */
