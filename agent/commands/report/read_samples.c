#include "agent/commands/report/read_samples.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "agent/collect/aggregation/aggregator_attribution.h"
#include "agent/collect/attribution/attributor.h"

#define RANKED_ROWS 65536

/* Ids and pids mean something only within their file, so each file has all of this anew. */
struct sample_reader {
    struct report_file *file;
    struct selection selection;
    struct run_info run;
    struct aggregator *aggregator;
    struct minutes *minutes; /* NULL unless the report is ranked */
    struct attributor *attributor;
    struct map samplers; /* of struct open_sampler, by their counts */
};

struct open_sampler {
    struct sample_reader *reader;
    struct sampler_counts *counts;
    struct sample_sink sink;
};

static int64_t last_written_ns(int fd)
{
    struct stat file;

    return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
                   file.st_mtim.tv_sec < INT64_MAX / NS_PER_SECOND - 1
               ? (file.st_mtim.tv_sec + 1) * NS_PER_SECOND
               : 0;
}

struct sample_reader *sample_reader_new(struct report *report, struct report_file *file,
                                        const struct selection *selection)
{
    static const struct cgroups_config config = {.enabled = true, .limit = SUMMARY_GROUP_LIMIT};
    struct sample_reader *reader = calloc(1, sizeof(*reader));
    struct topology *nothing = topology_new(NULL);
    bool is_ranked = report->ranking.format != RANKING_NONE;

    if (reader && nothing) {
        reader->file = file;
        reader->selection = *selection;
        reader->aggregator = aggregator_new(&reader->run, nothing, NULL);
        reader->minutes = is_ranked ? minutes_new(&reader->run.host, RANKED_ROWS, true) : NULL;
    }
    topology_unref(nothing);
    if (reader && reader->aggregator && (reader->minutes || !is_ranked))
        reader->attributor = attributor_new(
            &(struct attributor_plan){reader->aggregator, &reader->run.host, &config,
                                      reader->minutes, report->ranking.tables,
                                      .is_for_command = true, .readers = &report->readers,
                                      .recorded_wall_ns = last_written_ns(file->fd)},
            (struct instant){0});
    if (reader && reader->attributor)
        return reader;
    sample_reader_free(reader);
    return NULL;
}

static void describe_host(struct sample_reader *reader)
{
    struct host_info *host = &reader->run.host;

    *host = (struct host_info){.is_known = true, .cpu = reader->file->recording.cpu};
    snprintf(host->name, sizeof(host->name), "%s", reader->file->recording.host_name);
}

int sample_reader_set_topology(struct sample_reader *reader, struct topology *topology)
{
    reader->file->cpu_count = cpuset_count(&topology->online);
    reader->file->node_count = topology_count_nodes(topology);
    describe_host(reader);
    return aggregator_set_topology(reader->aggregator, topology);
}

/* As late as can be: perf writes each CPU's ring in turn, so a name may follow its samples. */
static void attribute(struct sample_reader *reader)
{
    attributor_work(reader->attributor, (struct instant){.monotonic_ns = 1});
    aggregator_close_window(reader->aggregator, &(struct window_time){0});
}

static bool is_timed(const struct selection *selection)
{
    return selection->start_wall_ns > INT64_MIN || selection->end_wall_ns < INT64_MAX;
}

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    struct open_sampler *sampler = context;
    const struct selection *selection = &sampler->reader->selection;
    struct sample selected[SAMPLE_BATCH_LENGTH];

    if (is_timed(selection)) {
        size_t all = count;

        count = 0;
        for (size_t i = 0; i < all; i++)
            if ((int64_t)samples[i].time_ns >= selection->start_wall_ns &&
                (int64_t)samples[i].time_ns < selection->end_wall_ns)
                selected[count++] = samples[i];
        samples = selected;
    }
    if (!sampler_counts_has_room(sampler->counts, count))
        attribute(sampler->reader);
    sampler->sink.samples(sampler->sink.context, samples, count);
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    struct open_sampler *sampler = context;

    sampler->sink.coverage(sampler->sink.context, cpu, coverage);
}

int sample_reader_open_sampler(struct sample_reader *reader, const struct sampler_info *info,
                               struct sample_sink *sink)
{
    struct sampler_counts *counts;
    int err = aggregator_open_recorded_sampler(reader->aggregator, info, &counts);

    if (err)
        return err;

    struct open_sampler *sampler =
        map_insert(&reader->samplers, &counts, sizeof(struct sampler_counts *), sizeof(*sampler));

    if (!sampler)
        return -ENOMEM;
    *sampler = (struct open_sampler){reader, counts, sampler_counts_sink(counts)};
    *sink = (struct sample_sink){take_samples, take_coverage, sampler, NULL};
    return 0;
}

void sample_reader_take_sideband(struct sample_reader *reader, const struct sideband *sideband)
{
    attributor_take_sideband(reader->attributor, sideband);
}

static uint64_t duration_of(const struct recording *recording, const struct selection *selection)
{
    int64_t first_ns = (int64_t)(recording->first_ns & INT64_MAX),
            last_ns = (int64_t)(recording->last_ns & INT64_MAX);

    first_ns = first_ns > selection->start_wall_ns ? first_ns : selection->start_wall_ns;
    last_ns = last_ns < selection->end_wall_ns ? last_ns : selection->end_wall_ns;
    return last_ns > first_ns ? (uint64_t)(last_ns - first_ns) : 0;
}

int sample_reader_finish(struct sample_reader *reader, struct summary *sum)
{
    describe_host(reader);
    attribute(reader);
    aggregator_give_up_naming(reader->aggregator);

    struct snapshot *snapshot = aggregator_snapshot(reader->aggregator);
    struct summary *totals = snapshot ? &snapshot->totals : NULL;
    bool is_selected = selection_has_host(&reader->selection, reader->run.host.name);
    int err = totals ? 0 : -ENOMEM;

    for (size_t i = 0; !err && i < totals->sampler_count; i++)
        sampler_summary_add_window(&totals->samplers[i], totals->samplers[i].nodes,
                                   &(struct sampler_cpus){0}, 0);
    if (!err && is_selected) {
        totals->duration_ns = duration_of(&reader->file->recording, &reader->selection);
        err = summary_merge(sum, totals);
    }
    snapshot_unref(snapshot);
    if (!err && is_selected && reader->minutes && !minutes_sum_open(reader->minutes, sum))
        err = -ENOMEM;
    return err;
}

void sample_reader_free(struct sample_reader *reader)
{
    if (!reader)
        return;
    attributor_free(reader->attributor);
    minutes_free(reader->minutes);
    aggregator_free(reader->aggregator);
    map_free(&reader->samplers);
    free(reader);
}
