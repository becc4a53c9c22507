#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/analysis/group_ranks.h"
#include "agent/base/clock.h"
#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "agent/commands/report/read_agent.h"
#include "agent/commands/report/read_samples.h"
#include "agent/commands/report/read_saved.h"
#include "agent/serve/query/answer.h"

#define PROGRESS_EVERY_NS (250 * NS_PER_MS)
#define FILE_SLICES 5

struct report_reader {
    struct report *report;
    struct selection selection; /* the times and hosts of the file that is being read */
    struct summary rest;        /* of all that is not in the history */
    struct summary windows;
    bool has_recording, has_plain_stream;
    struct saved_runs runs;
    struct report_file *file;
    int spooled; /* the copy of that file, or -1 */
    struct sample_reader *samples;
    bool on_terminal;
    bool progress_shows;
    int64_t progress_due_ns;
};

static int set_topology(void *reader, struct topology *topology)
{
    return sample_reader_set_topology(((struct report_reader *)reader)->samples, topology);
}

static int open_sampler(void *reader, const struct sampler_info *info, struct sample_sink *sink)
{
    return sample_reader_open_sampler(((struct report_reader *)reader)->samples, info, sink);
}

static void take_sideband(void *reader, const struct sideband *sideband)
{
    sample_reader_take_sideband(((struct report_reader *)reader)->samples, sideband);
}

static bool show_progress(void *context, uint64_t bytes, uint64_t total)
{
    struct report_reader *reader = context;

    if (!reader->on_terminal || clock_ms_until(reader->progress_due_ns))
        return true;
    reader->progress_due_ns = clock_now().monotonic_ns + PROGRESS_EVERY_NS;
    reader->progress_shows = true;
    fprintf(stderr, "\rreading: %.1f MB", (double)bytes / 1e6);
    if (total)
        fprintf(stderr, " of %.1f (%.0f%%)", (double)total / 1e6,
                100 * (double)bytes / (double)total);
    fputs("\033[K", stderr);
    return true;
}

/* Summaries are read out of order, so those of a pipe are copied to a file in memory first. */
static int spool(struct report_reader *reader, struct recording_reader *input)
{
    int copy = memfd_create("summaries", MFD_CLOEXEC);

    if (copy < 0)
        return -errno;
    reader->spooled = copy;
    for (size_t size; (size = input_fill(&input->input, 1)); input_advance(&input->input, size))
        if (write(copy, input_bytes(&input->input), size) != (ssize_t)size)
            return -ENOMEM;
    reader->file->recording.format = RECORDING_OTHER;
    return lseek(copy, 0, SEEK_SET) < 0
               ? -errno
               : history_add_file(reader->report->history, copy, reader->file->path);
}

static int read_other(void *context, struct recording_reader *input)
{
    struct report_reader *reader = context;
    size_t size = input_fill(&input->input, SAVED_HEADER_SIZE);

    if (reader->file->kind == SOURCE_IS_FILE &&
        saved_stream_version(input_bytes(&input->input),
                             size < SAVED_HEADER_SIZE ? size : SAVED_HEADER_SIZE) ==
            SAVED_VERSION_SUMMARIES)
        return spool(reader, input);
    return read_saved(input, reader->file, &reader->runs, &reader->windows);
}

static int read_file(struct report_reader *reader, struct report_file *file)
{
    const struct recording_host host = {
        .set_topology = set_topology,
        .open_sampler = open_sampler,
        .progress = show_progress,
        .context = reader,
        .recognise_other = saved_stream_recognise,
        .read_other = read_other,
        .sideband = take_sideband,
        .thread_fds = file->thread_fds,
        .thread_count = file->thread_count,
    };

    reader->file = file;
    reader->spooled = -1;
    reader->samples = sample_reader_new(reader->report, file, &reader->selection);

    int err = reader->samples ? recording_read(&file->recording, file->fd, &host) : -ENOMEM;

    if (!err && file->recording.format != RECORDING_OTHER)
        err = sample_reader_finish(reader->samples, &reader->rest);
    sample_reader_free(reader->samples);
    if (reader->progress_shows)
        fputs("\r\033[K", stderr);
    reader->progress_shows = false;
    if (reader->spooled < 0)
        return err;
    close(file->fd);
    file->fd = reader->spooled;
    file->kind = SOURCE_IS_SUMMARIES;
    return err ? err : read_file(reader, file);
}

/* A recording's first sample need not come first, so this takes a pass of its own. */
static int find_beginning(struct report *report, struct report_file *file, int64_t *beginning_ns)
{
    struct report quiet = {.history = report->history, .ranking.tables = BIT(RANK_GROUPS)};
    struct report_reader reader = {&quiet, SELECT_ALL, .runs.selection = &reader.selection};
    off_t start = lseek(file->fd, 0, SEEK_CUR);
    int64_t newest_ns;

    if (file->kind == SOURCE_IS_SUMMARIES)
        return history_span(report->history, beginning_ns, &newest_ns);

    int err = start < 0 ? -ESPIPE : read_file(&reader, file);

    saved_runs_finish(&reader.runs, &reader.windows);
    summary_free(&reader.windows);
    summary_free(&reader.rest);
    *beginning_ns = (int64_t)(file->recording.first_ns & INT64_MAX);
    if (!err && !file->recording.last_ns)
        return -ETIME;
    for (size_t i = 0; i < file->thread_count; i++)
        lseek(file->thread_fds[i], 0, SEEK_SET);
    return err ? err : lseek(file->fd, start, SEEK_SET) < 0 ? -errno : 0;
}

static bool has_time_of_day(const struct time_range *times)
{
    return (times->start.kind && times->start.kind != BOUND_OFFSET) ||
           (times->end.kind && times->end.kind != BOUND_OFFSET);
}

static int read_selected(struct report_reader *reader, struct report_file *file)
{
    const struct question *question = &reader->report->ranking.question;
    int64_t beginning_ns = 0;
    int err = time_range_has_offset(&question->times)
                  ? find_beginning(reader->report, file, &beginning_ns)
                  : 0;

    reader->selection = question->query.selection;
    time_range_select(&question->times, beginning_ns, false, &reader->selection);
    if (!err)
        err = read_file(reader, file);
    if (err || file->recording.format == RECORDING_OTHER) {
        reader->has_plain_stream |= file->kind == SOURCE_IS_FILE;
        return err;
    }
    reader->has_recording = true;
    if (has_time_of_day(&question->times))
        return -EDOM;
    if (!question->times.start.kind ||
        reader->selection.start_wall_ns <= (int64_t)file->recording.last_ns)
        return 0;
    reader->rest.notes.matches_nothing = reader->report->file_count == 1;
    return notes_warn(
               &reader->rest.notes, "%s lasts only %s s.", file->path,
               figure_seconds((double)(file->recording.last_ns - file->recording.first_ns)).text)
               ? 0
               : -ENOMEM;
}

static const char *cause_of(const struct recording *recording, int err)
{
    if (err == -EFBIG)
        return summary_limit_message;
    if (err == -ESPIPE)
        return "a time from its beginning takes two passes, so save the pipe to a file first";
    if (err == -ETIME)
        return "its samples have no times, so leave out --start, --end and --at";
    if (err == -EDOM)
        return "a recording has no time of day; give one from its beginning, such as --start=+30s";
    if (err == -EACCES)
        return "a host's folder cannot be read; run this as the collector's user or in its group";
    if (*recording->error)
        return recording->error;
    return err == -E2BIG ? "the files have more than the limit of 1024 nodes" : strerror(-err);
}

static bool read_and_warn(struct report_reader *reader, struct report_file *file, bool is_last)
{
    if (file->kind == SOURCE_IS_AGENT)
        return read_agent(reader->report, file, &reader->rest);

    int err = file->kind == SOURCE_IS_FOLDER ? 0 : read_selected(reader, file);

    if (err) {
        text_print_line(stderr, "ibs_exporter: %s: %s", file->path,
                        cause_of(&file->recording, err));
        return false;
    }
    if (is_last)
        read_saved_warn(&reader->runs, &file->recording);
    for (size_t i = 0; !reader->report->is_quiet && i < file->recording.warning_count; i++)
        text_print_line(stderr, "ibs_exporter: warning: %s: %s", file->path,
                        file->recording.warnings[i]);
    return true;
}

static bool is_summed_up(void *reader, const char *host, int64_t wall_ns)
{
    return history_has_time(((struct report_reader *)reader)->report->history, host, wall_ns);
}

static int add_sum_of_windows(void *context, struct summary *windows)
{
    struct report_reader *reader = context;
    const struct ranking_request *ranking = &reader->report->ranking;
    struct notes *notes = &reader->rest.notes;
    bool is_ranked = ranking->format != RANKING_NONE;

    if (!question_needs_detail(&ranking->question) &&
        (!is_ranked || ranking->question.query.selection.cpu_node == ANY_NODE))
        return !is_ranked || group_ranks_from_counts(windows)
                   ? summary_merge(&reader->rest, windows)
                   : -ENOMEM;
    return !reader->has_plain_stream ||
                   notes_warn(
                       notes,
                       "Saved windows are left out, since they can only be ranked by cgroup, and "
                       "over all nodes. `watch --history` saves summaries too.")
               ? 0
               : -ENOMEM;
}

static int add_windows(struct report_reader *reader)
{
    span_widen(&reader->rest.notes.oldest_wall_ns, &reader->rest.notes.newest_wall_ns,
               reader->runs.oldest_wall_ns, reader->runs.newest_wall_ns);
    return add_sum_of_windows(reader, &reader->windows);
}

static bool add_up(struct report_reader *reader)
{
    struct report *report = reader->report;
    bool has_rest = report->file_count > 1 || report->files->kind != SOURCE_IS_FOLDER;
    bool is_sliced =
        report->ranking.question.is_compared && report->file_count == 1 &&
        (report->files->kind == SOURCE_IS_FOLDER || report->files->kind == SOURCE_IS_SUMMARIES);
    int err = add_windows(reader);

    if (!err)
        err = answer_gather(&report->summary, is_sliced ? &report->slices : NULL,
                            &report->ranking.question,
                            &(struct answer_sources){
                                report->history, report->is_of_this_host,
                                has_rest ? &reader->rest : NULL, reader->has_recording,
                                report->file_count == 1 && report->files->kind == SOURCE_IS_AGENT,
                                report->archive.count ? &report->archive : NULL});
    if (err)
        return command_fail(false, "%s", cause_of(&(struct recording){0}, err));
    if (report->file_count > 1 && report->summary.host.has_mixed_cpus)
        fputs("ibs_exporter: warning: the files are not all from one kind of CPU, so some "
              "figures may cover only part of them\n",
              stderr);
    return true;
}

static int read_slice(const struct report_reader *whole, struct selection times, off_t offset,
                      struct summary *slice)
{
    struct report *report = whole->report;
    struct report_file file = *report->files;
    struct report_reader reader = {report, times, .runs.selection = &reader.selection};
    struct selection needs = question_needs(&report->ranking.question);

    for (size_t i = 0; i < file.thread_count; i++)
        lseek(file.thread_fds[i], 0, SEEK_SET);

    int err = lseek(file.fd, offset, SEEK_SET) < 0 ? -errno : read_file(&reader, &file);

    if (saved_runs_finish(&reader.runs, &reader.windows) && !err)
        err = -ENOMEM;
    if (!err)
        err = add_windows(&reader);
    needs = selection_for_slices(&needs);
    if (!err)
        err = summary_merge_selected(slice, &reader.rest, &needs);
    summary_free(&reader.windows);
    summary_free(&reader.rest);
    return err;
}

/* The samples of a file come in no order, so each slice takes a pass of its own. */
static bool slice_file(const struct report_reader *reader, off_t offset)
{
    struct report *report = reader->report;
    const struct recording *recording = &report->files->recording;
    struct selection times = reader->selection;
    int64_t first_ns = (int64_t)(recording->first_ns & INT64_MAX),
            end_ns = (int64_t)(recording->last_ns & INT64_MAX);
    int err = 0;

    first_ns = first_ns > times.start_wall_ns ? first_ns : times.start_wall_ns;
    end_ns = end_ns < times.end_wall_ns ? end_ns : times.end_wall_ns;
    for (; !err && report->slices.count < FILE_SLICES; report->slices.count++) {
        times.start_wall_ns =
            first_ns + (end_ns - first_ns) / FILE_SLICES * (int64_t)report->slices.count;
        times.end_wall_ns = times.start_wall_ns + (end_ns - first_ns) / FILE_SLICES;
        err = read_slice(reader, times, offset, &report->slices.items[report->slices.count]);
    }
    return !err || command_fail(false, "%s: %s", report->files->path, cause_of(recording, err));
}

/* Free the reader's two summaries either way. */
static bool read_files(struct report_reader *reader, struct report *report)
{
    const struct question *question = &report->ranking.question;
    bool ranks_hosts = question->subject == BY_HOST, was_read = true;

    *reader =
        (struct report_reader){.report = report,
                               .rest.ranks_hosts = ranks_hosts ? &question->query.selection : NULL,
                               .runs = {&reader->selection, is_summed_up,
                                        ranks_hosts ? add_sum_of_windows : NULL, .context = reader},
                               .on_terminal = isatty(STDERR_FILENO),
                               .progress_due_ns = clock_now().monotonic_ns + PROGRESS_EVERY_NS};
    for (size_t i = 0; was_read && i < report->file_count; i++)
        was_read = read_and_warn(reader, &report->files[i], i + 1 == report->file_count);
    if (saved_runs_finish(&reader->runs, &reader->windows) && was_read)
        was_read = command_fail(false, "out of memory");
    return was_read;
}

bool report_read_for_many(struct report *report, struct answer_sources *sources)
{
    struct report_reader reader;
    int64_t oldest_ns = 0, newest_ns = 0;
    bool was_read = read_files(&reader, report);
    int err = was_read ? history_span(report->history, &oldest_ns, &newest_ns) : 0;

    /* Windows that are added up once cannot follow a question's times, so summaries go before them.
     */
    if (was_read && !err && !newest_ns)
        err = add_windows(&reader);
    if (err)
        was_read = command_fail(false, "%s", cause_of(&(struct recording){0}, err));
    if (was_read && newest_ns && reader.has_recording)
        was_read =
            command_fail(false, "a recording has no time of day, so view it without a history");
    summary_free(&reader.windows);
    report->summary = reader.rest;
    *sources = (struct answer_sources){report->history, false, newest_ns ? NULL : &report->summary,
                                       .rest_has_no_times = reader.has_recording};
    return was_read;
}

bool report_read(struct report *report)
{
    off_t offset =
        report->files->kind == SOURCE_IS_FILE ? lseek(report->files->fd, 0, SEEK_CUR) : -1;
    struct report_reader reader;
    bool was_read = read_files(&reader, report) && add_up(&reader);

    if (report->file_count > 1)
        slices_free(&report->slices);
    else if (was_read && offset >= 0 && report->ranking.question.is_compared &&
             report->summary.duration_ns >= SLICES_FROM_NS)
        was_read = slice_file(&reader, offset);
    summary_free(&reader.windows);
    summary_free(&reader.rest);
    return was_read;
}

void report_free(struct report *report)
{
    summary_free(&report->summary);
    slices_free(&report->slices);
    history_free(report->history);
    archive_reader_close(&report->archive);
    free(report->files);
}
