#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/commands/command.h"
#include "agent/commands/report/sources.h"
#include "agent/privsep/privileges.h"
#include "agent/render/metrics/metrics.h"

struct options {
    struct arguments arguments;
    struct ranking_options ranking;
    const char *symfs;
    const char *control_socket, *storage_path;
    struct client_tls tls;
    const char *headers_file;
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

static int open_sources(struct report *report, const struct options *options)
{
    const struct string_list *operands = &options->arguments.operands;
    int status = operands->count ? EXIT_SUCCESS
                                 : sources_open_this_host(report, options->control_socket,
                                                          options->storage_path);
    bool has_file = false;

    for (size_t i = 0; status == EXIT_SUCCESS && i < operands->count; i++) {
        status = sources_open(report, operands->items[i]);
        has_file |= report->files[i].kind == SOURCE_IS_FILE;
    }
    if (status != EXIT_SUCCESS)
        return status;

    const struct roots roots = {"/sys", "/proc", "/dev"};
    int err =
        has_file && (report->ranking.tables & RANK_NAMED_TABLES)
            ? symbol_readers_start(&report->readers, &roots, READS_FOR_RECORDING, options->symfs)
            : 0;

    if (err)
        return command_fail(EXIT_FAILURE, "cannot start the process that finds names: %s",
                            strerror(-err));
    return privileges_drop_all() ? command_fail(EXIT_FAILURE, "cannot drop our capabilities")
                                 : EXIT_SUCCESS;
}

static int check_usage(struct report *report, const struct options *options)
{
    struct stat folder;
    int status = ranking_request_parse(&report->ranking, &options->ranking);

    if (status == EXIT_SUCCESS && report->ranking.format == RANKING_PPROF && isatty(STDOUT_FILENO))
        return command_fail(EXIT_USAGE, "a profile is not text; send it to a file with >");
    if (status == EXIT_SUCCESS && !flags_check_tls(&options->tls))
        return EXIT_USAGE;
    if (status == EXIT_SUCCESS && options->arguments.operands.count &&
        (options->control_socket || options->storage_path))
        return command_fail(EXIT_USAGE, "--control.socket and --storage.path say where this host "
                                        "is; leave them out, or name no source");
    if (status == EXIT_SUCCESS && options->symfs &&
        (stat(options->symfs, &folder) || !S_ISDIR(folder.st_mode)))
        return command_fail(EXIT_USAGE,
                            "--symfs: %s is no folder; give a copy of the recorded machine's root",
                            options->symfs);
    return status;
}

static int run_report(const void *given)
{
    const struct options *options = given;
    struct report report = {.tls = &options->tls,
                            .headers_file = options->headers_file,
                            .readers = SYMBOL_READERS_STOPPED};
    int status = check_usage(&report, options);

    if (status != EXIT_SUCCESS)
        return status;
    report.files = calloc(options->arguments.operands.count + 1, sizeof(*report.files));
    report.history = history_new();
    status = report.files && report.history ? open_sources(&report, options)
                                            : command_fail(EXIT_FAILURE, "out of memory");
    if (status == EXIT_SUCCESS)
        status = report_read(&report) ? print(&report, options->ranking.format) : EXIT_FAILURE;
    symbol_readers_stop(&report.readers);
    sources_close(&report);
    report_free(&report);
    return status;
}

/* clang-format off */
const struct command report_command = {
    .name = "report",
    .operands = "[SOURCE...]",
    .max_operands = SIZE_MAX,
    .summary = "Say what happened on this host, or in recordings, saved streams, history folders or URLs",
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAGS_RANKING(ranking),
        FLAGS_SELECTION(ranking),
        {"symfs", FLAG_VALUE, OPTION(symfs), "DIR",
         .help = "look for the recorded programs under this folder (/)"},
        FLAG_CONTROL_SOCKET(control_socket),
        {"storage.path", FLAG_VALUE, OPTION(storage_path), "DIR",
         .help = "this host's history, for when no agent answers (" CONFIG_STORAGE_PATH ")"},
        FLAGS_TLS(tls),
        FLAG_HEADERS_FILE(headers_file),
        {0}},
    .run = run_report,
};
/* clang-format on */
