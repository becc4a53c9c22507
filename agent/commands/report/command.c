#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/commands/command.h"
#include "agent/commands/report/export.h"
#include "agent/commands/report/sources.h"
#include "agent/privsep/privileges.h"
#include "agent/render/metrics/metrics.h"
#include "config/units.h"

struct options {
    struct arguments arguments;
    struct ranking_options ranking;
    struct source_options sources;
    const char *step;
};

static int print_ranking(const struct report *report)
{
    struct buffer out = {0};

    if (report->ranking.format == RANKING_JSON)
        return command_print_json(ranking_request_json(&report->ranking, &report->summary));
    if (report->ranking.format == RANKING_TEXT && report->summary.end_wall_ns)
        report_write_sources(report, &out);
    ranking_request_write(&report->ranking, &report->summary, &out);
    return command_print(&out);
}

static int print_summary(const struct report *report, const char *format)
{
    struct buffer out = {0}, advice = {0};

    if (strcmp(format, "text") == 0) {
        report_write_text(report, &out);
    } else {
        report_write_advice(report, &advice);
        if (strcmp(format, "json") == 0)
            report_write_json(report, &out);
        else
            metrics_encode(&(struct metrics_input){.summary = &report->summary}, FORMAT_TEXT, &out);
    }

    int status = command_print(&out);

    fputs(buffer_text(&advice), stderr);
    buffer_free(&advice);
    return status;
}

static int print(const struct report *report, const char *format)
{
    const struct notes *notes = &report->summary.notes;
    bool is_json = strcmp(format, "json") == 0;
    int status = EXIT_SUCCESS;

    if (!notes->matches_nothing || is_json)
        status = report->ranking.format == RANKING_NONE ? print_summary(report, format)
                                                        : print_ranking(report);
    /* The other formats have a place for them. */
    if (notes->matches_nothing || report->ranking.format == RANKING_PPROF ||
        strcmp(format, "prometheus") == 0)
        for (size_t i = 0; i < notes->warning_count; i++)
            text_print_line(stderr, "ibs_exporter: %s%s",
                            notes->matches_nothing ? "" : "warning: ", notes->warnings[i]);
    return notes->matches_nothing ? EXIT_FAILURE : status;
}

static int check_usage(struct report *report, const struct options *options, uint64_t *step_ns)
{
    int status = ranking_request_parse(&report->ranking, &options->ranking);

    if (status == EXIT_SUCCESS && options->step && report->ranking.format != RANKING_CSV)
        return command_fail(EXIT_USAGE, "--step is for --format=csv");
    if (status == EXIT_SUCCESS && options->step &&
        (!quantity_duration.parse(options->step, step_ns) || !*step_ns ||
         *step_ns % NS_PER_MINUTE || *step_ns > INT64_MAX / 4))
        return command_fail(EXIT_USAGE, "--step: expected whole minutes, such as 10m or 1h");
    if (status == EXIT_SUCCESS && report->ranking.format == RANKING_PPROF && isatty(STDOUT_FILENO))
        return command_fail(EXIT_USAGE, "a profile is not text; send it to a file with >");
    return status == EXIT_SUCCESS
               ? sources_check_usage(&options->sources, options->arguments.operands.count)
               : status;
}

static int run_report(const void *given)
{
    const struct options *options = given;
    const struct string_list *operands = &options->arguments.operands;
    struct report report = {0};
    uint64_t step_ns = 0;
    int status = check_usage(&report, options, &step_ns);

    if (status != EXIT_SUCCESS)
        return status;
    status = sources_open(&report, &options->sources, operands->items, operands->count);
    if (status == EXIT_SUCCESS)
        status = export_prepare(&report, (int64_t)step_ns);
    if (status == EXIT_SUCCESS)
        status = sources_drop_privileges();
    if (status == EXIT_SUCCESS && report.ranking.format == RANKING_CSV)
        status = export_csv(&report, (int64_t)step_ns);
    else if (status == EXIT_SUCCESS)
        status = report_read(&report) ? print(&report, options->ranking.format) : EXIT_FAILURE;
    sources_close(&report);
    return status;
}

/* clang-format off */
const struct command report_command = {
    .name = "report",
    .operands = "[SOURCE...]",
    .max_operands = SIZE_MAX,
    .summary = "Say what happened on this host, or in recordings, saved streams, histories, an archive or URLs",
    .examples = (const struct example[]){
        {"Which functions waited for memory at 03:12?",
         "sudo ibs_exporter report --at 03:12 --by=symbol"},
        {"The contended cache lines of a recording",
         "ibs_exporter report perf.data --by=cacheline"},
        {"A fleet's functions, hour by hour, for a database",
         "ibs_exporter report /var/lib/ibs_archive --by=symbol --format=csv --step=1h"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAGS_RANKING(ranking, RANKING_FORMATS "|csv"),
        {"step", FLAG_VALUE, OPTION(step), "DURATION",
         .help = "with csv: a set of rows for each such time, such as 1h"},
        FLAGS_SELECTION(ranking),
        FLAGS_SOURCES(sources),
        {0}},
    .run = run_report,
};
/* clang-format on */
