/* What each record of a perf.data file means. */
#include <errno.h>

#include "collectors/perf/sideband.h"
#include "collectors/recording/perf_file.h"

/* perf's own records. */
enum {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_ID_INDEX = 69,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80
};
enum {
    UPDATE_NAME = 2
};

/* perf puts the id in the same place for all the events of a file. */
static struct recorded_event *event_of(struct perf_events *events, const uint8_t *record,
                                       size_t size)
{
    if (events->count < 2)
        return events->list[0];

    size_t id_at = events->list[0]->decoder.layout.id_at;

    if (!id_at)
        return events->list[0];
    if (size < id_at + 8)
        return NULL;

    uint64_t number = load_u64(record + id_at);
    const struct event_id *id = perf_events_find(events, number);

    if (id)
        return id->event;
    return number ? NULL : events->list[0];
}

static void note_time(struct recording *recording, uint64_t time_ns)
{
    if (time_ns && (time_ns < recording->first_ns || !recording->first_ns))
        recording->first_ns = time_ns;
    if (time_ns > recording->last_ns)
        recording->last_ns = time_ns;
}

static int take_sample(struct perf_file *file, const uint8_t *record, size_t size)
{
    struct recorded_event *event = event_of(&file->events, record, size);
    struct sample_batch *batch = &file->batch;

    if (!event) {
        file->stray_samples++;
        return 0;
    }

    int err = event->is_open ? 0 : perf_event_begin(file, event, record, size);

    if (err)
        return err;
    if (batch->sink != &event->sink) {
        sample_batch_flush(batch);
        batch->sink = &event->sink;
    }

    struct sample *sample = &batch->samples[batch->count];

    if (!perf_decode_sample(&event->decoder, record, size, CPU_UNKNOWN, sample)) {
        event->sink.coverage(event->sink.context, sample->cpu, &(struct coverage){.invalid = 1});
        return 0;
    }
    /* Any event can be asked for a data source. Only one that gives some samples memory. */
    if (sample->op != OP_NONE && !(event->info.measures & BIT(MEASURES_MEMORY))) {
        struct sample first = *sample;

        err = perf_event_widen(file, event);
        batch->samples[batch->count] = first;
    }
    note_time(file->reader->recording, batch->samples[batch->count].time_ns);
    sample_batch_keep(batch);
    return err;
}

/* perf writes one ring at a time, so long runs of samples have the same id. */
size_t perf_records_take_alike(struct perf_file *file, const uint8_t *first, size_t size)
{
    struct recorded_event *event = event_of(&file->events, first, record_size(first));
    struct sample_batch *batch = &file->batch;

    if (!event || batch->sink != &event->sink)
        return 0;

    const bool may_widen = !(event->info.measures & BIT(MEASURES_MEMORY));
    const size_t id_at = file->events.count > 1 ? file->events.list[0]->decoder.layout.id_at : 0;
    const uint64_t id = load_u64(first + id_at);
    const size_t length = record_size(first);
    size_t at = length;

    for (; length <= size - at; at += length) {
        const uint8_t *record = first + at;
        struct sample *sample = &batch->samples[batch->count];

        if (load_u32(record) != PERF_RECORD_SAMPLE || record_size(record) != length ||
            (id_at && load_u64(record + id_at) != id) ||
            !perf_decode_sample(&event->decoder, record, length, CPU_UNKNOWN, sample) ||
            (may_widen && sample->op != OP_NONE))
            break;
        note_time(file->reader->recording, sample->time_ns);
        sample_batch_keep(batch);
    }
    return at - length;
}

static int take_attr(struct perf_file *file, struct unpack body)
{
    uint32_t attr_size = body.left >= 8 ? load_u32(body.at + 4) : 0;
    size_t size = attr_size ? attr_size : PERF_ATTR_SIZE_VER0;
    const uint8_t *attr = size >= PERF_ATTR_SIZE_VER0 ? unpack_bytes(&body, size) : NULL;

    if (!attr)
        return recording_fail(file->reader, -EINVAL, "the description of an event is damaged");

    struct perf_events *events = &file->events;
    int err = perf_events_add(events, attr, size);

    while (!err && body.left >= 8)
        err = perf_events_add_id(events, events->list[events->count - 1], unpack_u64(&body));
    return err;
}

static void take_id_index(struct perf_file *file, struct unpack body)
{
    for (uint64_t count = unpack_u64(&body); count && body.left >= 32; count--) {
        const uint8_t *entry = unpack_bytes(&body, 32); /* id, index, CPU, thread */
        struct event_id *id = entry ? perf_events_find(&file->events, load_u64(entry)) : NULL;

        if (id)
            id->cpu = (uint32_t)load_u64(entry + 16);
    }
}

static void take_event_update(struct perf_file *file, struct unpack body)
{
    uint64_t kind = unpack_u64(&body);
    struct event_id *id = perf_events_find(&file->events, unpack_u64(&body));

    if (kind == UPDATE_NAME && id && !body.overrun)
        snprintf(id->event->name, SAMPLER_NAME_SIZE, "%.*s",
                 (int)strnlen((const char *)body.at, body.left), (const char *)body.at);
}

/* With `sample_id_all`, the kernel's records end in some of a sample's fields. */
static uint64_t time_of(struct perf_file *file, const uint8_t *record, size_t size)
{
    const uint64_t from_time = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                               PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    const struct perf_event_attr *attr = file->events.count ? &file->events.list[0]->attr : NULL;
    const struct event_id *id = attr && (attr->sample_type & PERF_SAMPLE_IDENTIFIER)
                                    ? perf_events_find(&file->events, load_u64(record + size - 8))
                                    : NULL;

    attr = id ? &id->event->attr : attr;
    if (!attr || !attr->sample_id_all || !(attr->sample_type & PERF_SAMPLE_TIME))
        return 0;

    size_t from_end = 8 * (size_t)__builtin_popcountll(attr->sample_type & from_time);

    return from_end < size ? load_u64(record + size - from_end) : 0;
}

static void take_sideband(struct perf_file *file, const uint8_t *record, size_t size)
{
    const struct recording_host *host = file->reader->host;
    bool is_build_id = load_u32(record) == RECORD_BUILD_ID;
    struct sideband sideband;

    if (!host->sideband ||
        !(is_build_id ? perf_decode_build_id : perf_decode_sideband)(record, size, &sideband))
        return;
    sideband.time_ns = is_build_id ? 0 : time_of(file, record, size);
    host->sideband(host->context, &sideband);
}

int perf_record_take(struct perf_file *file, const uint8_t *record, size_t size)
{
    struct unpack body = {.at = record + RECORD_HEADER_SIZE, .left = size - RECORD_HEADER_SIZE};

    switch (load_u32(record)) {
    case PERF_RECORD_SAMPLE:
        return take_sample(file, record, size);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        return perf_notice_take(file, record, size);
    case RECORD_ATTR:
        return take_attr(file, body);
    case RECORD_ID_INDEX:
        take_id_index(file, body);
        return 0;
    case RECORD_EVENT_UPDATE:
        take_event_update(file, body);
        return 0;
    case RECORD_FEATURE: {
        uint64_t feature = unpack_u64(&body);

        return perf_feature_take(file, feature, body.at, body.left);
    }
    default:
        take_sideband(file, record, size);
        return 0;
    }
}
