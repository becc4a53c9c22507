#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/command.h"
#include "agent/metrics/metrics.h"
#include "agent/opener/privileges.h"
#include "agent/report/report.h"

static int open_input(const char *path)
{
    if (strcmp(path, "-") != 0)
        return open(path, O_RDONLY | O_CLOEXEC);
    return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
}

static int print(const struct report *report, const struct options *options)
{
    struct buffer out = {0}, advice = {0};

    if (options_format_is(options, "text")) {
        report_write_text(report, &out);
    } else {
        report_write_advice(report, &advice);
        if (options_format_is(options, "json"))
            report_write_json(report, &out);
        else
            metrics_encode(
                &(struct metrics_input){.snapshot = report->snapshot, .cpu = &report->cpu},
                FORMAT_TEXT, &out);
    }

    int status = out.failed ? command_fail(EXIT_FAILURE, "out of memory") : EXIT_SUCCESS;

    fputs(buffer_text(&out), stdout);
    fputs(buffer_text(&advice), stderr);
    buffer_free(&out);
    buffer_free(&advice);
    return status;
}

/* Every file is opened first, so that none is parsed with privileges. */
static int open_and_report(struct report *report, int *fds, const struct options *options)
{
    for (size_t i = 0; i < options->operands.count; i++) {
        const char *path = options->operands.items[i];

        if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
            return command_fail(EXIT_USAGE, "standard input is a terminal; pipe a recording in");
        fds[i] = open_input(path);
        if (fds[i] < 0)
            return command_fail(EXIT_FAILURE, "%s: cannot open it: %s", path, strerror(errno));
        report->files[report->file_count++].path = path;
    }
    if (privileges_drop_all())
        return command_fail(EXIT_FAILURE, "cannot drop our capabilities");
    return report_read(report, fds) ? print(report, options) : EXIT_FAILURE;
}

static int run_report(const struct options *options)
{
    struct report report = {.files = calloc(options->operands.count, sizeof(*report.files))};
    int *fds = calloc(options->operands.count, sizeof(*fds));
    int status = report.files && fds ? open_and_report(&report, fds, options)
                                     : command_fail(EXIT_FAILURE, "out of memory");

    for (size_t i = 0; fds && i < report.file_count; i++)
        close(fds[i]);
    free(fds);
    report_free(&report);
    return status;
}

/* clang-format off */
const struct command report_command = {
    .name = "report",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Add up perf.data files, ibs_monitor traces and saved streams; - is standard input",
    .flags = (const struct flag *const[]){
        &(const struct flag){"format", FLAG_VALUE, OPTION(format), "text|json|prometheus",
                             "how to print (text)"},
        NULL},
    .run = run_report,
};
/* clang-format on */
