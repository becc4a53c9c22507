#include "agent/commands/report/read_saved.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

static void describe(struct report_file *file, const struct summary *facts)
{
    struct recording *recording = &file->recording;

    recording->cpu = facts->host.cpu;
    snprintf(recording->host_name, sizeof(recording->host_name), "%s", facts->host.name);
    recording->first_ns = (uint64_t)facts->start_wall_ns;
    recording->last_ns = (uint64_t)facts->end_wall_ns;
    if (facts->host.is_several)
        return;
    file->cpu_count = cpuset_count(&facts->topology->online);
    file->node_count = topology_count_nodes(facts->topology);
}

static void warn(struct recording_reader *input, const struct saved_reader *reader, bool is_damaged)
{
    if (is_damaged || saved_reader_is_cut(reader))
        recording_warn(input,
                       "the file is %s: stopped at byte %" PRIu64 ", after its last whole window",
                       is_damaged ? "damaged" : "cut", reader->offset);
    if (reader->repeated)
        recording_warn(input, "%" PRIu64 " windows had been counted already, and are left out",
                       reader->repeated);
    if (reader->facts.host.has_mixed_cpus)
        recording_warn(input, "the hosts are not all of one kind of CPU, so some figures "
                              "may cover only part of them");
    if (reader->facts.host.is_replay)
        recording_warn(input, "the agent was replaying a recording");
}

static int judge(struct recording_reader *input, const struct saved_reader *reader, int err)
{
    if (err == -EPROTO)
        return recording_fail(
            input, -EINVAL,
            "it is a saved stream of version %ld, and the latest known is %d; use a "
            "newer ibs_exporter",
            reader->version, SAVED_VERSION_SUMMARIES);
    if (err == -E2BIG)
        return recording_fail(input, err,
                              "it has more than the limit of %d runs and gaps, %d gaps in one run, "
                              "%d hosts or %d nodes",
                              SAVED_MAX_STRETCHES, SAVED_MAX_STRETCHES_OF_RUN, SAVED_MAX_HOSTS,
                              NODE_LIMIT);
    if (err && err != -EBADMSG)
        return err;
    /* What is wrong with summaries is told as they are added up. */
    if (!reader->latest_host && reader->version == SAVED_VERSION_SUMMARIES)
        return 0;
    if (!reader->latest_host)
        return recording_fail(input, -EINVAL,
                              "the saved stream is cut or damaged before its first message");
    warn(input, reader, err == -EBADMSG);
    return 0;
}

int read_saved(struct recording_reader *input, struct report_file *file, struct saved_runs *runs,
               struct summary *sum)
{
    struct saved_reader reader = {.runs = runs, .sum = sum};
    int err = 0;

    file->recording.format = RECORDING_OTHER;
    for (size_t size; !err && (size = input_fill(&input->input, 1));
         input_advance(&input->input, size))
        err = saved_reader_feed(&reader, input_bytes(&input->input), size);
    err = judge(input, &reader, err);
    if (!err && reader.latest_host)
        describe(file, &reader.facts);
    saved_reader_free(&reader);
    return err;
}

void read_saved_warn(const struct saved_runs *runs, struct recording *last)
{
    struct recording_reader input = {.recording = last};
    uint64_t missing = saved_runs_missing(runs);

    if (missing)
        recording_warn(&input,
                       "%" PRIu64
                       " windows between the first and the last are missing from every figure",
                       missing);
}
