#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/commands/report/read_samples.h"
#include "agent/commands/report/read_saved.h"

#define PROGRESS_EVERY_NS (250 * NS_PER_MS)

struct report_reader {
    struct report *report;
    struct saved_runs runs;
    struct report_file *file;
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

static int read_other(void *context, struct recording_reader *input)
{
    struct report_reader *reader = context;

    return read_saved(input, reader->file, &reader->runs, &reader->report->summary);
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
    reader->samples = sample_reader_new(reader->report, file);

    int err = reader->samples ? recording_read(&file->recording, file->fd, &host) : -ENOMEM;

    if (!err && file->recording.format != RECORDING_OTHER)
        err = sample_reader_finish(reader->samples, &reader->report->summary);
    sample_reader_free(reader->samples);
    if (reader->progress_shows)
        fputs("\r\033[K", stderr);
    reader->progress_shows = false;
    return err;
}

static const char *cause_of(const struct recording *recording, int err)
{
    if (err == -EFBIG)
        return summary_limit_message;
    if (*recording->error)
        return recording->error;
    return err == -E2BIG ? "the files have more than the limit of 1024 nodes" : strerror(-err);
}

static bool read_and_warn(struct report_reader *reader, struct report_file *file, bool is_last)
{
    int err = read_file(reader, file);

    if (err) {
        text_print_line(stderr, "ibs_exporter: %s: %s", file->path,
                        cause_of(&file->recording, err));
        return false;
    }
    if (is_last)
        read_saved_warn(&reader->runs, &file->recording);
    for (size_t i = 0; i < file->recording.warning_count; i++)
        text_print_line(stderr, "ibs_exporter: warning: %s: %s", file->path,
                        file->recording.warnings[i]);
    return true;
}

bool report_read(struct report *report)
{
    struct report_reader reader = {.report = report,
                                   .on_terminal = isatty(STDERR_FILENO),
                                   .progress_due_ns = clock_now().monotonic_ns + PROGRESS_EVERY_NS};
    bool was_read = true;

    for (size_t i = 0; was_read && i < report->file_count; i++)
        was_read = read_and_warn(&reader, &report->files[i], i + 1 == report->file_count);
    if (saved_runs_finish(&reader.runs, &report->summary) && was_read) {
        fputs("ibs_exporter: out of memory\n", stderr);
        return false;
    }
    if (was_read && report->file_count > 1 && report->summary.host.has_mixed_cpus)
        fputs("ibs_exporter: warning: the files are not all from one kind of CPU, so some "
              "figures may cover only part of them\n",
              stderr);
    return was_read;
}

void report_free(struct report *report)
{
    summary_free(&report->summary);
    free(report->files);
}
