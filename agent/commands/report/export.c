#include "agent/commands/report/export.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/commands/agent_link.h"
#include "agent/render/ranking_csv.h"

/* Ten weeks of minutes. */
#define MAX_STEPS 100000

struct export
{
    const struct report *report;
    int64_t step_ns;
    bool has_heading;
    struct notes warnings, miss; /* the second says why the first set was empty */
};

int export_prepare(struct report *report, int64_t step_ns)
{
    for (size_t i = 0; step_ns && i < report->file_count; i++) {
        const struct report_file *file = &report->files[i];
        int err = file->socket_path
                      ? agent_link_use_socket(&(struct agent_link){0}, file->socket_path)
                      : 0;

        if (err)
            return command_fail(EXIT_FAILURE, "%s: %s", file->socket_path, strerror(-err));
        if (file->fd >= 0 && !file->socket_path && lseek(file->fd, 0, SEEK_CUR) != 0)
            return command_fail(EXIT_USAGE,
                                "%s: --step reads it more than once, so save it to a file first",
                                file->path);
    }
    return EXIT_SUCCESS;
}

/* The answer is in the report's summary. */
static bool ask(struct report *report, const struct question *question)
{
    for (size_t i = 0; report->is_quiet && i < report->file_count; i++)
        if (report->files[i].fd >= 0)
            lseek(report->files[i].fd, 0, SEEK_SET);
    summary_free(&report->summary);
    report->ranking.question = *question;

    bool is_read = report_read(report);

    report->is_quiet = true;
    return is_read;
}

static bool note_miss(struct export *export, const struct notes *notes)
{
    return ((export->miss.warning_count || notes_merge(&export->miss, notes)) &&
            (!notes->lacks_detail ||
             notes_warn(&export->warnings,
                        "Some hosts or times have no names of processes or code, and are left "
                        "out. An archive gets names only with `detail: true` under `push`."))) ||
           command_fail(false, "out of memory");
}

static bool write_set(struct export *export, struct report *report, const struct question *question)
{
    struct buffer out = {0};

    if (!ask(report, question))
        return false;
    if (report->summary.notes.matches_nothing)
        return note_miss(export, &report->summary.notes);
    if (!export->has_heading)
        ranking_write_csv_heading(&out);
    export->has_heading = true;
    ranking_write_csv(&report->summary, &report->ranking.question.query, &out, &export->warnings);
    return command_print(&out) == EXIT_SUCCESS;
}

static int64_t minute_after(int64_t wall_ns)
{
    return (wall_ns + NS_PER_MINUTE - 1) / NS_PER_MINUTE * NS_PER_MINUTE;
}

static bool check_span(const struct report *report, int64_t step_ns)
{
    const struct summary *span = &report->summary;

    for (size_t i = 0; i < report->file_count; i++)
        if (report->files[i].kind == SOURCE_IS_FILE &&
            report->files[i].recording.format != RECORDING_OTHER)
            return command_fail(false,
                                "%s: a recording has no time of day, so leave out --step, and "
                                "select parts with --start=+30s and --end",
                                report->files[i].path);
    return (span->start_wall_ns >= 0 && span->end_wall_ns < INT64_MAX / 2 &&
            (span->end_wall_ns - span->start_wall_ns) / step_ns <= MAX_STEPS) ||
           command_fail(false,
                        "that is more than the limit of %d steps; give a longer --step, or "
                        "a --start and an --end",
                        MAX_STEPS);
}

static bool write_steps(struct export *export, struct report *report)
{
    struct question question = report->ranking.question, all = question;

    all.subject = SUBJECT_SUMMARY;
    all.query.selection = selection_of_everyone(&all.query.selection);
    if (!ask(report, &all) || !check_span(report, export->step_ns))
        return false;
    if (report->summary.notes.matches_nothing)
        return note_miss(export, &report->summary.notes);

    int64_t at_ns = report->summary.start_wall_ns / NS_PER_MINUTE * NS_PER_MINUTE,
            last_ns = minute_after(report->summary.end_wall_ns);
    /* A window whose tick was late still belongs to the step before. */
    int64_t slack_ns = report->files->kind < SOURCE_IS_FOLDER ? NS_PER_SECOND : 0;
    bool is_good = notes_merge(&export->warnings, &report->summary.notes);

    while (is_good && at_ns < last_ns) {
        int64_t end_ns = at_ns - at_ns % export->step_ns + export->step_ns;

        end_ns = end_ns < last_ns ? end_ns : last_ns;
        question.times.start = (struct time_bound){BOUND_WALL, at_ns};
        question.times.end = (struct time_bound){BOUND_WALL, end_ns};
        is_good = write_set(export, report, &question);

        /* An hour that has lost its minutes comes whole, and must not come again. */
        at_ns = report->summary.end_wall_ns - slack_ns > end_ns
                    ? minute_after(report->summary.end_wall_ns)
                    : end_ns;
    }
    return is_good;
}

static bool write_source(struct export *export, struct report *report)
{
    const struct question question = report->ranking.question;

    return export->step_ns ? write_steps(export, report) : write_set(export, report, &question);
}

static int write_host(void *context, const struct archived_host *host)
{
    struct export *export = context;
    struct report one = *export->report;
    int err = archive_open_host(&one.archive, host, &one.history);

    one.archive = (struct archive_reader){0};
    if (!err && !write_source(export, &one))
        err = -ECANCELED;
    summary_free(&one.summary);
    history_free(one.history);
    return err;
}

static bool write_archive(struct export *export, struct report *report)
{
    const char *pattern = report->ranking.question.query.selection.host;
    int err = archive_visit(&report->archive, pattern, write_host, export);

    if (!err && pattern && !export->has_heading && !export->miss.warning_count)
        err = answer_explain_host(&report->archive, pattern, &export->miss);
    return !err || (err != -ECANCELED &&
                    command_fail(false, "%s: %s", report->files->path, strerror(-err)));
}

int export_csv(struct report *report, int64_t step_ns)
{
    struct export export = {report, .step_ns = step_ns};
    bool is_good =
        report->archive.count ? write_archive(&export, report) : write_source(&export, report);
    const struct notes *notes = export.has_heading ? &export.warnings : &export.miss;

    for (size_t i = 0; is_good && i < notes->warning_count; i++)
        text_print_line(stderr, "ibs_exporter: %s%s", export.has_heading ? "warning: " : "",
                        notes->warnings[i]);
    notes_free(&export.warnings);
    notes_free(&export.miss);
    return is_good && export.has_heading ? EXIT_SUCCESS : EXIT_FAILURE;
}
