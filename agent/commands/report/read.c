#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/collect/attribution/attributor.h"
#include "agent/collect/recorded.h"
#include "agent/commands/report/read_saved.h"
#include "agent/commands/report/report.h"

#define REPORT_GROUP_LIMIT 16384
#define PROGRESS_EVERY_NS (250 * NS_PER_MS)

struct report_reader {
    struct aggregator aggregator; /* first, so that an account leads to the reader */
    struct attributor attributor;
    struct counted_windows counted;
    struct report_file *file;
    bool on_terminal;
    bool progress_shows;
    int64_t progress_due_ns;
};

static int set_topology(void *context, struct topology *topology)
{
    struct report_reader *reader = context;

    reader->file->cpu_count = cpuset_count(&topology->online);
    reader->file->node_count = topology_count_nodes(topology);
    return recorded_set_topology(&reader->aggregator, topology);
}

static struct aggregator *enter(void *reader)
{
    return &((struct report_reader *)reader)->aggregator;
}

static void leave(void *reader, bool has_new_totals)
{
    (void)reader, (void)has_new_totals;
}

static int open_kernel_symbols(void *report, const struct code_request *request)
{
    int fd = ((struct report *)report)->kernel_symbols;

    return request->file == CODE_KERNEL_SYMBOLS && fd > 0 ? dup(fd) : -ENOENT;
}

/* As late as can be: perf writes each CPU's ring in turn, so a name may follow its samples. */
static void attribute(struct report_reader *reader)
{
    attributor_work(&reader->attributor, (struct instant){.monotonic_ns = 1});
}

static void take_samples(void *account, const struct sample *samples, size_t count)
{
    struct report_reader *reader = (struct report_reader *)((struct account *)account)->aggregator;
    const struct sample_queue *sample_queue = &reader->aggregator.sample_queue;
    const struct id_counts *ids = ((struct account *)account)->by_cgroup;
    bool lacks_ids = ids && ids->count + count > ID_COUNTS_LIMIT;

    if (lacks_ids ||
        (sample_queue->capacity && sample_queue->count + count > sample_queue->capacity))
        attribute(reader);
    if (lacks_ids)
        aggregator_gather(&reader->aggregator, &(struct window_time){0});
    sampler_counts_sink(account).samples(account, samples, count);
}

static void take_sideband(void *reader, const struct sideband *sideband)
{
    attributor_take_sideband(&((struct report_reader *)reader)->attributor, sideband);
}

/* Ids and pids mean something only within their file. */
static void finish_file(struct report_reader *reader)
{
    attribute(reader);
    aggregator_gather(&reader->aggregator, &(struct window_time){0});
    groups_forget_ids(&reader->aggregator.groups);
    cgroup_paths_free(&reader->attributor.cgroup_paths);
    symbolizer_clear(&reader->attributor.symbolizer);
}

static int open_sampler(void *context, const struct sampler_info *info, struct sample_sink *sink)
{
    struct report_reader *reader = context;
    struct account *account;
    int err = recorded_account(&reader->aggregator, info, &account);

    if (err)
        return err;
    *sink = sampler_counts_sink(account);
    sink->samples = take_samples;
    return 0;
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

static int read_saved_stream(void *context, struct recording_reader *recording_reader)
{
    struct report_reader *reader = context;

    return saved_stream_read(recording_reader, &reader->aggregator, &reader->counted);
}

static bool read_one(struct report_reader *reader, struct report_file *file, bool is_last)
{
    /* The aggregator drops its own reference as soon as the file gives a new topology. */
    struct topology *earlier = topology_ref(reader->aggregator.topology);
    struct recording_host host = {
        .earlier_topology = earlier,
        .set_topology = set_topology,
        .open_sampler = open_sampler,
        .progress = show_progress,
        .context = reader,
        .recognise_other = saved_stream_recognise,
        .read_other = read_saved_stream,
        .sideband = take_sideband,
        .thread_fds = file->thread_fds,
        .thread_count = file->thread_count,
    };

    reader->file = file;

    int err = recording_read(&file->recording, file->fd, &host);

    topology_unref(earlier);
    if (reader->progress_shows)
        fputs("\r\033[K", stderr);
    reader->progress_shows = false;
    if (err) {
        text_print_line(stderr, "ibs_exporter: %s: %s", file->path,
                        err == -EFBIG ? recorded_limit_message : file->recording.error);
        return false;
    }
    if (file->recording.format != RECORDING_OTHER)
        finish_file(reader);
    if (is_last)
        saved_streams_finish(&reader->counted, &file->recording);
    for (size_t i = 0; i < file->recording.warning_count; i++)
        text_print_line(stderr, "ibs_exporter: warning: %s: %s", file->path,
                        file->recording.warnings[i]);
    return true;
}

static struct cpu_model common_cpu(const struct report *report)
{
    struct cpu_model cpu = report->files[0].recording.cpu;

    for (size_t i = 1; i < report->file_count; i++) {
        if (!cpu_model_is_alike(&cpu, &report->files[i].recording.cpu)) {
            fputs("ibs_exporter: warning: the files are not all from one kind of CPU, so some "
                  "figures may cover only part of them\n",
                  stderr);
            return (struct cpu_model){0};
        }
    }
    return cpu;
}

static int prepare_attribution(struct report_reader *reader, struct report *report)
{
    static const struct cgroups_config config = {.enabled = true, .limit = REPORT_GROUP_LIMIT};
    struct attributor *attributor = &reader->attributor;

    attributor->config = &config;
    attributor->door = (struct aggregator_door){enter, leave, reader};
    attributor->ranks = report->ranks;
    attributor->has_detail = report->has_detail;
    attributor->symbolizer.open = open_kernel_symbols;
    attributor->symbolizer.context = report;

    int err = attributor_init(attributor, (struct instant){0});

    reader->aggregator.groups.never_displaces = true;
    return err;
}

bool report_read(struct report *report)
{
    struct report_reader reader = {.on_terminal = isatty(STDERR_FILENO),
                                   .progress_due_ns = clock_now().monotonic_ns + PROGRESS_EVERY_NS};
    struct topology *nothing = topology_new(NULL);
    bool was_read = true;

    if (nothing)
        aggregator_init(&reader.aggregator, nothing);
    topology_unref(nothing);
    if (nothing && prepare_attribution(&reader, report) == 0) {
        for (size_t i = 0; was_read && i < report->file_count; i++)
            was_read = read_one(&reader, &report->files[i], i + 1 == report->file_count);
        if (was_read) {
            groups_give_up(&reader.aggregator.groups);
            aggregator_close_window(&reader.aggregator, &(struct window_time){0});
            report->snapshot = snapshot_take(&reader.aggregator);
            report->cpu = common_cpu(report);
        }
    }
    attributor_free(&reader.attributor);
    aggregator_free(&reader.aggregator);
    free(reader.counted.stretches);
    if (was_read && !report->snapshot)
        fputs("ibs_exporter: out of memory\n", stderr);
    return report->snapshot != NULL;
}

void report_free(struct report *report)
{
    snapshot_unref(report->snapshot);
    ranks_free(report->ranks);
    free(report->files);
}

const char *report_format_name(enum recording_format format)
{
    static const char *const names[] = {
        [RECORDING_UNKNOWN] = "unknown",
        [RECORDING_PERF_DATA] = "perf.data",
        [RECORDING_TRACE] = "ibs_monitor trace",
        [RECORDING_OTHER] = "saved stream",
    };

    return names[format];
}
