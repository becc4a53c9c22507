#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/commands/command.h"
#include "agent/commands/report/report.h"
#include "agent/privsep/privileges.h"
#include "agent/render/metrics/metrics.h"
#include "agent/render/ranking_text.h"

#define RANKED_ROWS 65536
#define SHOWN_AS_TEXT 30
#define SHOWN_AS_JSON 1000

/* A directory of `perf record --threads` has an index, and a file for each of perf's threads. */
static bool open_threads(struct report_file *file, int folder)
{
    for (;;) {
        char name[32];
        int *fds = reallocarray(file->thread_fds, file->thread_count + 1, sizeof(*fds));

        if (!fds)
            return false;
        file->thread_fds = fds;
        snprintf(name, sizeof(name), "data.%zu", file->thread_count);
        fds[file->thread_count] = openat(folder, name, O_RDONLY | O_CLOEXEC);
        if (fds[file->thread_count] < 0)
            return errno == ENOENT;
        file->thread_count++;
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
    bool as_json = options_format_is(options, "json");
    struct rank_query query = {.by = rank_by_find(options->by),
                               .end_wall_ns = 1,
                               .cpu_node = ANY_NODE,
                               .limit = as_json ? SHOWN_AS_JSON : SHOWN_AS_TEXT,
                               .shows_addresses = true};
    json_t *top = ranks_json(report->ranks, &query);
    struct buffer out = {.failed = !top};

    json_object_del(top, "start");
    json_object_del(top, "end");
    json_object_del(top, "oldest");
    if (as_json)
        return command_print_json(top);
    ranking_write_text(top, &out);
    json_decref(top);
    return command_print(&out);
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

    int status = command_print(&out);

    fputs(buffer_text(&advice), stderr);
    buffer_free(&advice);
    return status;
}

/* Every file is opened first, so that none is parsed with privileges. */
static int open_and_report(struct report *report, const struct options *options)
{
    for (size_t i = 0; i < options->operands.count; i++) {
        const char *path = options->operands.items[i];

        if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
            return command_fail(EXIT_USAGE, "standard input is a terminal; pipe a recording in");
        report->files[report->file_count++].path = path;
        if (!open_input(&report->files[i]))
            return command_fail(EXIT_FAILURE, "%s: cannot open it: %s", path, strerror(errno));
    }
    report->has_detail = options->by && rank_by_find(options->by) != BY_CGROUP;
    if (report->has_detail)
        report->kernel_symbols = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (options->by && !(report->ranks = ranks_new(0, 0, RANKED_ROWS)))
        return command_fail(EXIT_FAILURE, "out of memory");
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

static int run_report(const struct options *options)
{
    if (options->by && options_format_is(options, "prometheus"))
        return command_fail(EXIT_USAGE, "--by prints text or json; leave it out for metrics");

    struct report report = {.files = calloc(options->operands.count, sizeof(*report.files))};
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
    .flags = (const struct flag *const[]){
        &(const struct flag){"format", FLAG_VALUE, OPTION(format), "text|json|prometheus",
                             "how to print (text)"},
        &(const struct flag){"by", FLAG_VALUE, OPTION(by), "cgroup|process|symbol|cacheline",
                             "rank these by load cycles, in place of the summary"},
        NULL},
    .run = run_report,
};
/* clang-format on */
