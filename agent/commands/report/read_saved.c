#include "agent/commands/report/read_saved.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "agent/base/deframer.h"
#include "agent/base/message.h"
#include "agent/wire/saved_stream.h"
#include "agent/wire/window_decode.h"

#define HOST_TAG 0x0a /* field 1, length-delimited */

struct saved_reader {
    struct recording_reader *recording_reader;
    struct aggregator *aggregator;
    struct counted_windows *counted;
    uint64_t offset; /* of the next frame */
    bool has_host, is_replay, has_mixed_cpus;
    uint64_t repeated;
};

static bool is_version_frame(const uint8_t *frame, size_t size)
{
    return size >= FRAME_HEADER_SIZE + strlen(SAVED_STREAM_KEY) &&
           frame[0] == FRAME_FLAG_TRAILERS &&
           memcmp(frame + FRAME_HEADER_SIZE, SAVED_STREAM_KEY, strlen(SAVED_STREAM_KEY)) == 0;
}

bool saved_stream_recognise(const uint8_t *start, size_t size)
{
    return is_version_frame(start, size) || (size > FRAME_HEADER_SIZE && !start[0] && !start[1] &&
                                             start[FRAME_HEADER_SIZE] == HOST_TAG);
}

static int check_version(struct saved_reader *reader, const uint8_t *frame, size_t size)
{
    size_t at = FRAME_HEADER_SIZE + strlen(SAVED_STREAM_KEY);
    char digits[12] = "";

    memcpy(digits, frame + at, size - at < sizeof(digits) ? size - at : sizeof(digits) - 1);
    if (strtol(digits, NULL, 10) == SAVED_STREAM_VERSION)
        return 0;
    return recording_fail(reader->recording_reader, -EINVAL,
                          "it is a saved stream of version %ld, and only %d is "
                          "known; use a newer ibs_exporter",
                          strtol(digits, NULL, 10), SAVED_STREAM_VERSION);
}

/* The stream names no CPU, so they are numbered here only to be counted. */
static int add_node(struct topology *topology, const Ibs__V1__Node *from, uint32_t *cpu_count)
{
    int index = from->id < 0 ? -EBADMSG : topology_add_node(topology, from->id);

    if (index < 0)
        return index;
    topology->nodes[index] =
        (struct node){.id = from->id,
                      .socket = from->socket < 0 ? ID_UNKNOWN : from->socket,
                      .cpu_count = from->cpus,
                      .spans_sockets = from->cpus && from->socket < 0 && topology->socket_count > 1,
                      .present = true,
                      .has_memory = from->memory_bytes || !from->cpus,
                      .total_bytes = from->memory_bytes,
                      .free_bytes = from->free_bytes};
    for (uint32_t i = 0; i < from->cpus && *cpu_count < CPUSET_LIMIT; i++, ++*cpu_count)
        cpuset_add(&topology->online, *cpu_count);
    return 0;
}

static void add_distances(struct topology *topology, const Ibs__V1__Host *host)
{
    topology->distances = calloc(topology->node_count, topology->node_count);
    for (size_t i = 0; topology->distances && i < host->n_nodes; i++) {
        uint8_t *row =
            topology->distances +
            (size_t)topology_find_node(topology, host->nodes[i]->id) * topology->node_count;

        for (size_t j = 0; j < host->nodes[i]->n_distances && j < host->n_nodes; j++)
            row[topology_find_node(topology, host->nodes[j]->id)] =
                (uint8_t)host->nodes[i]->distances[j];
    }
}

static int take_topology(struct saved_reader *reader, const Ibs__V1__Host *host)
{
    const struct recording_host *report = reader->recording_reader->host;
    struct topology *topology = topology_new(reader->aggregator->topology);
    uint32_t cpu_count = 0;
    int err = topology ? 0 : -ENOMEM;

    if (topology)
        topology->socket_count = host->sockets < CPUSET_LIMIT ? host->sockets : 0;
    if (host->n_nodes > NODE_LIMIT)
        err = -EBADMSG;
    for (size_t i = 0; !err && i < host->n_nodes; i++)
        err = add_node(topology, host->nodes[i], &cpu_count);
    if (!err) {
        add_distances(topology, host);
        err = report->set_topology(report->context, topology);
    }
    topology_unref(topology);
    return err;
}

static int take_host(struct saved_reader *reader, const Ibs__V1__Host *host)
{
    struct recording *recording = reader->recording_reader->recording;
    struct counted_windows *counted = reader->counted;
    struct cpu_model cpu = {.family = host->cpu_family, .model = host->cpu_model};

    counted->has_several_hosts |= counted->host_name[0] && strncmp(counted->host_name, host->name,
                                                                   RECORDING_TEXT_SIZE - 1) != 0;
    snprintf(counted->host_name, sizeof(counted->host_name), "%s", host->name);
    for (unsigned vendor = VENDOR_UNKNOWN; vendor <= VENDOR_OTHER; vendor++)
        if (strcmp(host->vendor, cpu_vendor_name(vendor)) == 0)
            cpu.vendor = vendor;
    reader->has_mixed_cpus |= reader->has_host && !cpu_model_is_alike(&cpu, &recording->cpu);
    recording->cpu = reader->has_mixed_cpus ? (struct cpu_model){0} : cpu;
    snprintf(recording->host_name, sizeof(recording->host_name), "%s",
             reader->has_host && counted->has_several_hosts ? "several hosts" : host->name);
    reader->has_host = true;
    reader->is_replay |= host->replay;
    return take_topology(reader, host);
}

/* Returns 0, -EEXIST if it has been counted, or another negative errno. */
static int claim_window(struct counted_windows *counted, const Ibs__V1__Window *window)
{
    struct stretch wanted = {.first = window->sequence, .last = window->sequence}, *before = NULL;

    snprintf(wanted.run_id, sizeof(wanted.run_id), "%s", window->run_id);
    for (size_t i = 0; i < counted->count; i++) {
        struct stretch *stretch = &counted->stretches[i];

        if (wanted.first < stretch->first || wanted.first - 1 > stretch->last ||
            strcmp(stretch->run_id, wanted.run_id) != 0)
            continue;
        if (wanted.first <= stretch->last)
            return -EEXIST;
        before = stretch;
    }
    if (before) {
        before->last = wanted.last;
        return 0;
    }
    if (!counted->stretches)
        counted->stretches = calloc(SAVED_MAX_STRETCHES, sizeof(*counted->stretches));
    if (!counted->stretches || counted->count == SAVED_MAX_STRETCHES)
        return counted->stretches ? -E2BIG : -ENOMEM;
    counted->stretches[counted->count++] = wanted;
    return 0;
}

static int take_window(struct saved_reader *reader, const Ibs__V1__Window *window)
{
    struct recording *recording = reader->recording_reader->recording;
    int err = saved_window_is_sound(window) ? claim_window(reader->counted, window) : -EBADMSG;
    uint64_t start_ns = (uint64_t)window->start_unix_nano;

    reader->repeated += err == -EEXIST;
    if (err)
        return err == -EEXIST ? 0 : err;
    if (!recording->first_ns || start_ns < recording->first_ns)
        recording->first_ns = start_ns;
    if (start_ns + window->duration_nano > recording->last_ns)
        recording->last_ns = start_ns + window->duration_nano;
    return saved_window_add(reader->aggregator, &recording->cpu, window);
}

static int take_message(struct saved_reader *reader, const Ibs__V1__StreamMessage *message)
{
    if (message && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST)
        return take_host(reader, message->host);
    if (!message || !reader->has_host)
        return -EBADMSG;
    return message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_WINDOW
               ? take_window(reader, message->window)
               : 0;
}

static int take_frame(void *context, const uint8_t *frame, size_t size)
{
    struct saved_reader *reader = context;
    struct arena arena = {0};
    int err = -EBADMSG;

    if (frame[0] == FRAME_FLAG_TRAILERS)
        err = is_version_frame(frame, size) ? check_version(reader, frame, size) : 0;
    else if (!frame[0] && size > FRAME_HEADER_SIZE)
        err = take_message(reader,
                           message_unpack(&arena, &ibs__v1__stream_message__descriptor,
                                          frame + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE));
    arena_free(&arena);
    reader->offset += err ? 0 : size;
    return err;
}

static void warn_of_contents(const struct saved_reader *reader)
{
    if (reader->repeated)
        recording_warn(reader->recording_reader,
                       "%" PRIu64 " windows had been counted already, and are left out",
                       reader->repeated);
    if (reader->has_mixed_cpus)
        recording_warn(reader->recording_reader,
                       "the hosts are not all of one kind of CPU, so some figures "
                       "may cover only part of them");
    if (reader->is_replay)
        recording_warn(reader->recording_reader, "the agent was replaying a recording");
}

int saved_stream_read(struct recording_reader *recording_reader, struct aggregator *aggregator,
                      struct counted_windows *counted)
{
    struct saved_reader reader = {
        .recording_reader = recording_reader, .aggregator = aggregator, .counted = counted};
    struct deframer deframer = {.limit = STREAM_MAX_MESSAGE_BYTES};
    struct input *input = &recording_reader->input;
    int err = 0;

    recording_reader->recording->format = RECORDING_OTHER;
    for (size_t size; !err && (size = input_fill(input, 1)); input_advance(input, size))
        err = deframer_feed(&deframer, input_bytes(input), size, take_frame, &reader);

    bool is_damaged = err == -EBADMSG || err == -EMSGSIZE, is_cut = !err && deframer.partial.size;

    deframer_free(&deframer);
    if (err == -E2BIG)
        return recording_fail(recording_reader, err,
                              "it has more than the limit of %d runs and gaps, or %d nodes",
                              SAVED_MAX_STRETCHES, NODE_LIMIT);
    if (err && !is_damaged)
        return err;
    if (!reader.has_host)
        return recording_fail(recording_reader, -EINVAL,
                              "the saved stream is cut or damaged before its first message");
    if (is_damaged || is_cut)
        recording_warn(recording_reader,
                       "the file is %s: stopped at byte %" PRIu64 ", after its last whole window",
                       is_cut ? "cut" : "damaged", reader.offset);
    warn_of_contents(&reader);
    return 0;
}

static int by_run_and_sequence(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    int order = strcmp(a->run_id, b->run_id);

    return order ? order : (a->first > b->first) - (a->first < b->first);
}

void saved_streams_finish(struct counted_windows *counted, struct recording *last)
{
    struct recording_reader recording_reader = {.recording = last};
    uint64_t missing = 0;

    if (counted->count)
        qsort(counted->stretches, counted->count, sizeof(*counted->stretches), by_run_and_sequence);
    for (size_t i = 1; i < counted->count; i++) {
        const struct stretch *earlier = &counted->stretches[i - 1], *later = &counted->stretches[i];

        if (strcmp(earlier->run_id, later->run_id) == 0)
            missing += later->first - earlier->last - 1;
    }
    if (missing)
        recording_warn(&recording_reader,
                       "%" PRIu64
                       " windows between the first and the last are missing from every figure",
                       missing);
    if (counted->has_several_hosts)
        recording_warn(&recording_reader,
                       "the windows are from several hosts, whose nodes are added up by id");
}
