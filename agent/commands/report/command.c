#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/command.h"
#include "agent/commands/report/report.h"
#include "agent/privsep/privileges.h"
#include "agent/render/metrics/metrics.h"
#include "agent/render/ranking_json.h"
#include "agent/render/ranking_text.h"
#include "collectors/base/array.h"

#define SHOWN_AS_TEXT 30
#define SHOWN_AS_JSON 1000

struct options {
    struct arguments arguments;
    const char *format, *by;
};

/* A directory of `perf record --threads` has an index, and a file for each of perf's threads. */
static bool open_threads(struct report_file *file, int folder)
{
    for (;;) {
        char name[32];

        snprintf(name, sizeof(name), "data.%zu", file->thread_count);

        int *fd = ARRAY_APPEND(file->thread_fds, file->thread_count);

        if (!fd)
            return false;
        *fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
        if (*fd < 0) {
            file->thread_count--;
            return errno == ENOENT;
        }
    }
}

/* False with errno set. */
static bool open_input(struct report_file *file)
{
    file->fd = strcmp(file->path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(file->path, O_RDONLY | O_CLOEXEC);

    int folder = file->fd, index = folder < 0 ? -1 : openat(folder, "data", O_RDONLY | O_CLOEXEC);

    if (index < 0)
        return file->fd >= 0;
    file->fd = index;

    bool is_open = open_threads(file, folder);

    close(folder);
    return is_open;
}

static void close_input(struct report_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    for (size_t i = 0; i < file->thread_count; i++)
        close(file->thread_fds[i]);
    free(file->thread_fds);
}

static int print_ranking(const struct report *report, const struct options *options)
{
    bool as_json = strcmp(options->format, "json") == 0;
    struct rank_query query = {.by = rank_by_find(options->by),
                               .selection = SELECT_ALL,
                               .limit = as_json ? SHOWN_AS_JSON : SHOWN_AS_TEXT,
                               .shows_addresses = true};
    json_t *top = ranking_json(&report->summary, &query);
    struct buffer out = {.failed = !top};

    json_object_del(top, "start");
    json_object_del(top, "end");
    if (as_json)
        return command_print_json(top);
    ranking_write_text(top, &out);
    json_decref(top);
    return command_print(&out);
}

static int print(const struct report *report, const struct options *options)
{
    struct buffer out = {0}, advice = {0};

    if (strcmp(options->format, "text") == 0) {
        report_write_text(report, &out);
    } else {
        report_write_advice(report, &advice);
        if (strcmp(options->format, "json") == 0)
            report_write_json(report, &out);
        else
            metrics_encode(&(struct metrics_input){.summary = &report->summary}, FORMAT_TEXT, &out);
    }

    int status = command_print(&out);

    fputs(buffer_text(&advice), stderr);
    buffer_free(&advice);
    return status;
}

/* Every file is opened first, so that none is parsed with privileges. */
static int open_and_report(struct report *report, const struct options *options)
{
    for (size_t i = 0; i < options->arguments.operands.count; i++) {
        const char *path = options->arguments.operands.items[i];

        if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
            return command_fail(EXIT_USAGE, "standard input is a terminal; pipe a recording in");
        report->files[report->file_count++].path = path;
        if (!open_input(&report->files[i]))
            return command_fail(EXIT_FAILURE, "%s: cannot open it: %s", path, strerror(errno));
    }
    report->has_detail = options->by && rank_by_find(options->by) != BY_CGROUP;
    if (report->has_detail)
        report->kernel_symbols = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    report->is_ranked = options->by != NULL;
    if (privileges_drop_all())
        return command_fail(EXIT_FAILURE, "cannot drop our capabilities");
    if (!report_read(report))
        return EXIT_FAILURE;
    for (size_t i = 0; options->by && i < report->file_count; i++)
        if (report->files[i].recording.format == RECORDING_OTHER)
            return command_fail(
                EXIT_USAGE,
                "%s: a saved stream holds no samples to rank; without --by, its groups are listed",
                report->files[i].path);
    return options->by ? print_ranking(report, options) : print(report, options);
}

static int run_report(const void *given)
{
    const struct options *options = given;

    if (options->by && strcmp(options->format, "prometheus") == 0)
        return command_fail(EXIT_USAGE, "--by prints text or json; leave it out for metrics");

    struct report report = {.files =
                                calloc(options->arguments.operands.count, sizeof(*report.files))};
    int status = report.files ? open_and_report(&report, options)
                              : command_fail(EXIT_FAILURE, "out of memory");

    for (size_t i = 0; i < report.file_count; i++)
        close_input(&report.files[i]);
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
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_FORMAT(format, "text|json|prometheus"),
        {"by", FLAG_VALUE, OPTION(by), "cgroup|process|symbol|cacheline",
         .help = "rank these by load cycles, in place of the summary"},
        {0}},
    .run = run_report,
};
/* clang-format on */
