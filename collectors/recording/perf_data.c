/* The container of a perf.data file or pipe stream: its header, its sections and its records. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "collectors/recording/perf_inflate.h"

#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16
#define MAX_ATTR_BYTES 4096
#define RECORDS_PER_STEP 64
#define FEATURE_THREADS 24 /* the samples are in other files of the same directory */

enum {
    RECORD_TRACING_DATA = 66,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83
};

struct section {
    uint64_t offset;
    uint64_t size;
};

struct file_header {
    char magic[MAGIC_SIZE];
    uint64_t size;
    uint64_t attr_entry_size;
    struct section attrs, data, unused;
    uint64_t features[4];
};

bool perf_data_recognise(const uint8_t *start, size_t size)
{
    return size >= MAGIC_SIZE && (memcmp(start, "PERFILE2", MAGIC_SIZE) == 0 ||
                                  memcmp(start, "2ELIFREP", MAGIC_SIZE) == 0 ||
                                  memcmp(start, "PERFFILE", MAGIC_SIZE) == 0);
}

static int take_record(struct perf_file *file, struct perf_inflate *inflate, const uint8_t *record,
                       size_t size, uint64_t *payload_size)
{
    struct unpack body = {.at = record + RECORD_HEADER_SIZE, .left = size - RECORD_HEADER_SIZE};

    switch (load_u32(record)) {
    case RECORD_TRACING_DATA:
        *payload_size = unpack_u32(&body);
        return 0;
    case RECORD_AUXTRACE:
        *payload_size = unpack_u64(&body);
        file->trace_bytes += *payload_size;
        return 0;
    case RECORD_COMPRESSED:
        return perf_inflate_take(inflate, file, body.at, body.left);
    case RECORD_COMPRESSED2: {
        uint64_t length = unpack_u64(&body);

        return length > body.left ? -EBADMSG : perf_inflate_take(inflate, file, body.at, length);
    }
    default:
        return perf_record_take(file, record, size);
    }
}

/* Returns 0, -ENODATA if the input ends within it, -EBADMSG, or another negative errno. */
static int read_record(struct perf_file *file, struct perf_inflate *inflate, uint64_t end)
{
    struct input *input = &file->reader->input;
    uint64_t payload_size = 0; /* what follows some records, outside their size */

    if (input_fill(input, RECORD_HEADER_SIZE) < RECORD_HEADER_SIZE)
        return -ENODATA;

    size_t size = record_size(input_bytes(input));

    if (size < RECORD_HEADER_SIZE || size > end - input->offset)
        return -EBADMSG;
    if (input_fill(input, size) < size)
        return -ENODATA;

    int err = take_record(file, inflate, input_bytes(input), size, &payload_size);

    if (err)
        return err;
    if (load_u32(input_bytes(input)) == PERF_RECORD_SAMPLE) {
        size_t in_view = input_fill(input, size);

        size +=
            perf_records_take_alike(file, input_bytes(input),
                                    in_view < end - input->offset ? in_view : end - input->offset);
    }
    input_advance(input, size);
    return !payload_size || input_skip(input, payload_size) ? 0 : -ENODATA;
}

/* Makes a warning of a cut or of damage, and returns any other failure. */
static int end_records(struct perf_file *file, const struct perf_inflate *inflate, int err)
{
    if (!err && inflate->size)
        err = -ENODATA;
    if (err != -ENODATA && err != -EBADMSG)
        return err;
    recording_warn(file->reader,
                   "the file is %s: stopped at byte %" PRIu64 ", after its last whole record",
                   err == -ENODATA ? "cut" : "damaged", file->reader->input.offset);
    return 0;
}

/* `end` is UINT64_MAX if only the input knows it. */
static int read_records(struct perf_file *file, uint64_t end)
{
    struct input *input = &file->reader->input;
    struct perf_inflate inflate = {0};
    int err = 0;

    while (!err && input->offset < end && (end != UINT64_MAX || input_fill(input, 1)))
        err = read_record(file, &inflate, end);
    err = end_records(file, &inflate, err);
    perf_inflate_free(&inflate);
    return err;
}

/* What one thread of `perf record --threads` wrote. */
struct thread_file {
    struct input input;
    struct perf_inflate inflate;
    uint64_t reached_ns; /* UINT64_MAX at its end */
};

static int read_thread_step(struct perf_file *file, struct thread_file *thread)
{
    struct recording_reader *reader = file->reader;
    const struct input index = reader->input;
    uint64_t *last_ns = &reader->recording->last_ns, last_of_all_ns = *last_ns;
    int err = 0;

    reader->input = thread->input;
    *last_ns = thread->reached_ns;
    for (int i = 0; !err && i < RECORDS_PER_STEP && input_fill(&reader->input, 1); i++)
        err = read_record(file, &thread->inflate, UINT64_MAX);
    thread->reached_ns = err || !input_fill(&reader->input, 1) ? UINT64_MAX : *last_ns;
    if (*last_ns < last_of_all_ns)
        *last_ns = last_of_all_ns;
    if (thread->reached_ns == UINT64_MAX)
        err = reader->input.err ? reader->input.err : end_records(file, &thread->inflate, err);
    thread->input = reader->input;
    reader->input = index;
    return err;
}

/* Side by side, because a process's mappings may be in one file and its samples in another. */
static int read_threads(struct perf_file *file)
{
    const struct recording_host *host = file->reader->host;
    struct thread_file *threads = calloc(host->thread_count, sizeof(*threads));
    int err = threads ? 0 : -ENOMEM;

    for (size_t i = 0; !err && i < host->thread_count; i++)
        err = input_open(&threads[i].input, host->thread_fds[i], host);
    while (!err) {
        struct thread_file *behind = threads;

        for (size_t i = 1; i < host->thread_count; i++)
            if (threads[i].reached_ns < behind->reached_ns)
                behind = &threads[i];
        if (behind->reached_ns == UINT64_MAX)
            break;
        err = read_thread_step(file, behind);
    }
    for (size_t i = 0; threads && i < host->thread_count; i++) {
        input_close(&threads[i].input);
        perf_inflate_free(&threads[i].inflate);
    }
    free(threads);
    return err;
}

static int read_ids(struct perf_file *file, struct section ids, uint64_t *id_count)
{
    struct perf_events *events = &file->events;
    uint64_t numbers[512];
    int err = 0;

    *id_count += ids.size / 8;
    if (*id_count > PERF_MAX_IDS)
        return -E2BIG;
    for (size_t size; !err && ids.size >= 8; ids.offset += size, ids.size -= size) {
        size = ids.size < sizeof(numbers) ? (size_t)ids.size : sizeof(numbers);
        if (!input_read_at(&file->reader->input, ids.offset, numbers, size))
            return -EINVAL;
        for (size_t i = 0; !err && i < size / 8; i++)
            err = perf_events_add_id(events, events->list[events->count - 1], numbers[i]);
    }
    return err;
}

static int read_attrs(struct perf_file *file, const struct file_header *header)
{
    uint64_t entry_size = header->attr_entry_size, id_count = 0;
    uint8_t entry[MAX_ATTR_BYTES];
    struct section ids;
    int err = 0;

    if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(ids) || entry_size > sizeof(entry) ||
        header->attrs.size < entry_size)
        return -EINVAL;
    for (uint64_t i = 0; !err && i < header->attrs.size / entry_size; i++) {
        if (!input_read_at(&file->reader->input, header->attrs.offset + i * entry_size, entry,
                           entry_size))
            return -EINVAL;
        memcpy(&ids, entry + entry_size - sizeof(ids), sizeof(ids));
        err = perf_events_add(&file->events, entry, entry_size - sizeof(ids));
        if (!err)
            err = read_ids(file, ids, &id_count);
    }
    return err;
}

/* Returns 0, -ENODATA if it is not all there, or another negative errno. */
static int read_feature(struct perf_file *file, uint64_t feature, uint64_t entry_offset)
{
    struct input *input = &file->reader->input;
    struct section section;

    if (!input_read_at(input, entry_offset, &section, sizeof(section)) ||
        section.offset > input->size || section.size > input->size - section.offset)
        return -ENODATA;
    if (!perf_feature_is_wanted(feature))
        return 0;
    if (section.size > PERF_MAX_FEATURE_BYTES)
        return -ENODATA;

    uint8_t *bytes = malloc(section.size + 1);
    int err = bytes ? -ENODATA : -ENOMEM;

    if (bytes && input_read_at(input, section.offset, bytes, section.size))
        err = perf_feature_take(file, feature, bytes, section.size);
    free(bytes);
    return err;
}

static bool has_feature(const struct file_header *header, uint64_t feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

static int read_features(struct perf_file *file, const struct file_header *header)
{
    uint64_t entry_offset = header->data.offset + header->data.size;
    bool is_whole = true;

    for (uint64_t feature = 0; feature < 8 * sizeof(header->features); feature++) {
        if (!has_feature(header, feature))
            continue;

        int err = read_feature(file, feature, entry_offset);

        if (err && err != -ENODATA)
            return err;
        is_whole &= !err;
        entry_offset += sizeof(struct section);
    }
    if (!is_whole)
        recording_warn(file->reader,
                       "the file is cut or damaged at byte %" PRIu64 " or before: its last part "
                       "names the machine, its nodes and the events, which may be unknown",
                       file->reader->input.size);
    return 0;
}

static int read_file(struct perf_file *file)
{
    struct recording_reader *reader = file->reader;
    struct file_header header;
    int err = input_make_seekable(&reader->input);

    if (err)
        return recording_fail(reader, err,
                              "cannot copy it to a temporary file: %s; name the file "
                              "itself, or set TMPDIR",
                              strerror(-err));
    err = input_read_at(&reader->input, 0, &header, sizeof(header)) ? read_attrs(file, &header)
                                                                    : -EINVAL;
    if (err == -EINVAL || (!err && (header.data.offset < sizeof(header) ||
                                    !input_skip(&reader->input, header.data.offset))))
        return recording_fail(reader, -EINVAL, "its header is cut or damaged; record it again");
    if (err)
        return err;
    if (has_feature(&header, FEATURE_THREADS) && !reader->host->thread_count)
        return recording_fail(reader, -EINVAL,
                              "it is only the index of a `perf record --threads` "
                              "directory; give `report` the whole directory");
    if (!header.data.size) {
        recording_warn(reader,
                       "the recording was interrupted: read up to byte %" PRIu64 ", but it "
                       "names neither the machine nor its nodes",
                       reader->input.size);
        return read_records(file, UINT64_MAX);
    }
    if (header.data.size > UINT64_MAX / 2)
        header.data.size = UINT64_MAX / 2;
    err = read_features(file, &header);
    return err ? err : read_records(file, header.data.offset + header.data.size);
}

static int read_any(struct perf_file *file)
{
    struct recording_reader *reader = file->reader;
    struct input *input = &reader->input;

    if (memcmp(input_bytes(input), "PERFFILE", MAGIC_SIZE) == 0)
        return recording_fail(reader, -EINVAL,
                              "it is from a perf older than 3.4, which is not supported");
    if (load_u64(input_bytes(input)) != UINT64_C(0x32454c4946524550))
        return recording_fail(reader, -EINVAL,
                              "it has a foreign byte order; read it on a machine like "
                              "the one that recorded it");
    if (input_fill(input, PIPE_HEADER_SIZE) < PIPE_HEADER_SIZE ||
        load_u64(input_bytes(input) + MAGIC_SIZE) != PIPE_HEADER_SIZE)
        return read_file(file);
    input_advance(input, PIPE_HEADER_SIZE);

    int err = read_records(file, UINT64_MAX);

    if (!err && !file->events.count)
        return recording_fail(reader, -EINVAL,
                              "the stream ends before it describes an event; did perf fail?");
    return err;
}

static void warn_of_what_is_left_out(struct perf_file *file)
{
    if (file->stray_samples)
        recording_warn(file->reader,
                       "%" PRIu64 " samples belong to no event of the file, and are left out",
                       file->stray_samples);
    if (file->trace_bytes)
        recording_warn(file->reader,
                       "%" PRIu64 " bytes of AUX trace, as from Arm SPE or Intel PT, are left out; "
                       "only `perf report` decodes them",
                       file->trace_bytes);
    for (size_t i = 0; i < file->events.count; i++) {
        const struct recorded_event *event = file->events.list[i];

        if ((event->attr.sample_type & PERF_SAMPLE_READ) && !event->attr.sample_period &&
            !event->is_open)
            recording_warn(
                file->reader,
                "%s is left out: it has only counts, inside its leader's samples; record "
                "it without :S",
                event->name[0] ? event->name : "an event");
    }
}

int perf_data_read(struct recording_reader *reader)
{
    struct perf_file *file = calloc(1, sizeof(*file));

    if (!file)
        return -ENOMEM;
    reader->recording->format = RECORDING_PERF_DATA;
    file->reader = reader;
    file->ibs_types[IBS_OP] = file->ibs_types[IBS_FETCH] = -1;

    int err = read_any(file);

    if (!err && reader->host->thread_count)
        err = read_threads(file);
    sample_batch_flush(&file->batch);
    if (!err)
        err = perf_machine_settle(file);
    if (!err)
        err = perf_notices_finish(file);
    if (err == -E2BIG)
        recording_fail(reader, err, "it has more than the limit of %d events or %d event ids",
                       PERF_MAX_EVENTS, PERF_MAX_IDS);
    warn_of_what_is_left_out(file);
    for (unsigned part = 0; part < PART_COUNT; part++)
        free(file->machine[part].bytes);
    perf_events_free(&file->events);
    free(file);
    return err;
}
