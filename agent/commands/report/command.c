#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/commands/command.h"
#include "agent/commands/report/report.h"
#include "agent/privsep/privileges.h"
#include "agent/render/metrics/metrics.h"
#include "collectors/base/array.h"

struct options {
    struct arguments arguments;
    struct ranking_options ranking;
    const char *symfs;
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

static int print_ranking(const struct report *report)
{
    struct buffer out = {0};

    if (report->ranking.format == RANKING_JSON)
        return command_print_json(ranking_request_json(&report->ranking, &report->summary));
    ranking_request_write(&report->ranking, &report->summary, &out);
    return command_print(&out);
}

/* Returns an exit status. */
static int keep_sampler(struct report *report, const char *name)
{
    struct summary kept = {0};
    struct buffer names = {0};

    if (summary_find_sampler(&report->summary, name)) {
        int err = summary_merge_selected(&kept, &report->summary, &report->ranking.query.selection);

        summary_free(&report->summary);
        report->summary = kept;
        return err ? command_fail(EXIT_FAILURE, "out of memory") : EXIT_SUCCESS;
    }
    for (size_t i = 0; i < report->summary.sampler_count; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", report->summary.samplers[i].info.name);
    command_fail(0, "--sampler: there is no \"%s\"; the files have %s", name,
                 names.size ? buffer_text(&names) : "none");
    buffer_free(&names);
    return EXIT_FAILURE;
}

static int print(const struct report *report, const struct options *options)
{
    struct buffer out = {0}, advice = {0};

    if (strcmp(options->ranking.format, "text") == 0) {
        report_write_text(report, &out);
    } else {
        report_write_advice(report, &advice);
        if (strcmp(options->ranking.format, "json") == 0)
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

    const struct roots roots = {"/sys", "/proc", "/dev"};
    bool is_ranked = report->ranking.format != RANKING_NONE;
    int err =
        report->ranking.tables & RANK_NAMED_TABLES
            ? symbol_readers_start(&report->readers, &roots, READS_FOR_RECORDING, options->symfs)
            : 0;

    if (err)
        return command_fail(EXIT_FAILURE, "cannot start the process that finds names: %s",
                            strerror(-err));
    if (privileges_drop_all())
        return command_fail(EXIT_FAILURE, "cannot drop our capabilities");
    if (!report_read(report))
        return EXIT_FAILURE;
    for (size_t i = 0; is_ranked && i < report->file_count; i++)
        if (report->files[i].recording.format == RECORDING_OTHER)
            return command_fail(
                EXIT_USAGE,
                "%s: a saved stream holds no samples to rank; without --by, its groups are listed",
                report->files[i].path);
    if (options->ranking.sampler && keep_sampler(report, options->ranking.sampler))
        return EXIT_FAILURE;
    return is_ranked ? print_ranking(report) : print(report, options);
}

static int check_usage(struct report *report, const struct options *options)
{
    struct stat folder;
    int status = ranking_request_parse(&report->ranking, &options->ranking);

    if (status == EXIT_SUCCESS && report->ranking.format == RANKING_PPROF && isatty(STDOUT_FILENO))
        return command_fail(EXIT_USAGE, "a profile is not text; send it to a file with >");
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
    struct report report = {.readers = SYMBOL_READERS_STOPPED};
    int status = check_usage(&report, options);

    if (status != EXIT_SUCCESS)
        return status;
    report.files = calloc(options->arguments.operands.count, sizeof(*report.files));
    status = report.files ? open_and_report(&report, options)
                          : command_fail(EXIT_FAILURE, "out of memory");
    symbol_readers_stop(&report.readers);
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
        FLAGS_RANKING(ranking),
        {"sampler", FLAG_VALUE, OPTION(ranking.sampler), "NAME",
         .help = "only this one (all; in a ranking, the one that measures latency)"},
        {"symfs", FLAG_VALUE, OPTION(symfs), "DIR",
         .help = "look for the recorded programs under this folder (/)"},
        {0}},
    .run = run_report,
};
/* clang-format on */
