/*
 * Losses and throttling in a perf.data file.
 *
 * A LOST record blames whichever event next wrote to the ring. A perf that knows each event's true
 * total appends it as a LOST_SAMPLES record, for the same losses. So where such a summary may come,
 * LOST records are held back, and count only if it does not.
 */

#include "collectors/recording/perf_file.h"

#define MISC_FILTERED_BY_BPF (1 << 15)

/* The fields that `sample_id_all` puts at the end of a record. */
struct trailer {
    uint64_t time_ns;
    uint64_t id;
    uint32_t cpu;
};

static struct trailer trailer_of(const struct perf_event_attr *attr, struct unpack rest)
{
    uint64_t type = attr->sample_id_all ? attr->sample_type : 0;
    struct trailer trailer = {.cpu = CPU_UNKNOWN};

    if (type & PERF_SAMPLE_IDENTIFIER && rest.left >= 8)
        trailer.id = load_u64(rest.at + rest.left - 8);
    unpack_bytes(&rest, type & PERF_SAMPLE_TID ? 8 : 0);
    if (type & PERF_SAMPLE_TIME)
        trailer.time_ns = unpack_u64(&rest);
    if (type & PERF_SAMPLE_ID && !(type & PERF_SAMPLE_IDENTIFIER))
        trailer.id = unpack_u64(&rest);
    else if (type & PERF_SAMPLE_ID)
        unpack_u64(&rest);
    unpack_bytes(&rest, type & PERF_SAMPLE_STREAM_ID ? 8 : 0);
    if (type & PERF_SAMPLE_CPU && rest.left >= 8)
        trailer.cpu = unpack_u32(&rest);
    return trailer;
}

/* perf adds one to carry its own records. It takes no samples. */
static bool is_dummy(const struct recorded_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

static struct recorded_event *first_sampling_event(const struct perf_events *events)
{
    for (size_t i = 0; i < events->count; i++)
        if (!is_dummy(events->list[i]))
            return events->list[i];
    return events->list[0];
}

static int cover(struct perf_file *file, const struct event_id *id, struct coverage coverage)
{
    struct recorded_event *event =
        is_dummy(id->event) ? first_sampling_event(&file->events) : id->event;
    int err = event->is_open ? 0 : perf_event_begin(file, event, NULL, 0);

    if (!err)
        event->sink.coverage(event->sink.context, id->cpu, &coverage);
    return err;
}

/* Some files list no ids. */
static int find_or_add(struct perf_file *file, uint64_t number, struct event_id **id)
{
    int err = perf_events_find(&file->events, number)
                  ? 0
                  : perf_events_add_id(&file->events, first_sampling_event(&file->events), number);

    *id = perf_events_find(&file->events, number);
    return err;
}

static int take_lost(struct perf_file *file, struct event_id *id, uint64_t count)
{
    file->has_ring_losses = true;
    /* An event is best identified by its first sample, which may still be to come. */
    if (id->event->is_open && !(id->event->attr.read_format & READ_FORMAT_LOST))
        return cover(file, id, (struct coverage){.lost = count});
    id->held_losses += count;
    return 0;
}

static int take_throttle(struct perf_file *file, struct event_id *id, uint32_t type,
                         uint64_t time_ns)
{
    uint64_t since_ns = id->throttled_since_ns;

    id->throttled_since_ns = type == PERF_RECORD_THROTTLE ? time_ns : 0;
    if (type == PERF_RECORD_THROTTLE || !since_ns || time_ns <= since_ns || !id->event->is_open)
        return 0;
    return cover(file, id, (struct coverage){.throttled_ns = time_ns - since_ns});
}

static int take_lost_samples(struct perf_file *file, struct unpack body)
{
    uint64_t count = unpack_u64(&body);
    struct event_id *id;
    int err = find_or_add(file, trailer_of(&file->events.list[0]->attr, body).id, &id);

    if (err)
        return err;

    const struct perf_event_attr *attr = &id->event->attr;
    struct trailer trailer = trailer_of(attr, body);

    /* The kernel's own, for samples that PEBS could not attribute, have a time and a CPU. */
    if (!trailer.time_ns && (attr->read_format & READ_FORMAT_LOST))
        file->has_loss_summary = true;
    else
        id->cpu = trailer.cpu;
    return is_dummy(id->event) ? 0 : cover(file, id, (struct coverage){.lost = count});
}

int perf_notice_take(struct perf_file *file, const uint8_t *record, size_t size)
{
    struct unpack body = {.at = record + RECORD_HEADER_SIZE, .left = size - RECORD_HEADER_SIZE};
    uint32_t type = load_u32(record);
    struct event_id *id;

    if (!file->events.count || (load_u16(record + 4) & MISC_FILTERED_BY_BPF))
        return 0;
    if (type == PERF_RECORD_LOST_SAMPLES)
        return take_lost_samples(file, body);

    /* LOST has an id and a count. The others have a time, an id and a stream's id. */
    uint64_t first = unpack_u64(&body), second = unpack_u64(&body);

    unpack_bytes(&body, type == PERF_RECORD_LOST ? 0 : 8);
    if (body.overrun)
        return 0;

    int err = find_or_add(file, type == PERF_RECORD_LOST ? first : second, &id);

    if (err)
        return err;

    uint32_t cpu = trailer_of(&id->event->attr, body).cpu;

    if (cpu != CPU_UNKNOWN)
        id->cpu = cpu;
    if (type != PERF_RECORD_LOST)
        return take_throttle(file, id, type, first);
    id->throttled_since_ns = 0;
    return take_lost(file, id, second);
}

int perf_notices_finish(struct perf_file *file)
{
    size_t open_count = 0;
    int err = 0;

    for (size_t i = 0; i < file->events.count; i++)
        open_count += file->events.list[i]->is_open;
    if (file->has_ring_losses && !file->has_loss_summary && open_count > 1)
        recording_warn(file->reader, "its events shared rings that overflowed, so only the sum of "
                                     "their lost samples is right");
    for (const struct event_id *id = map_first(&file->events.ids); id && !err; id = map_next(id))
        if (id->held_losses && !file->has_loss_summary)
            err = cover(file, id, (struct coverage){.lost = id->held_losses});
    return err;
}
