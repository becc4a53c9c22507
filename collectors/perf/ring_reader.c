#include "collectors/perf/ring_reader.h"

#include "collectors/base/bytes.h"
#include "collectors/perf/sideband.h"

/* LOST holds an id and a count; THROTTLE and UNTHROTTLE begin with a time and an id. */
#define NOTICE_SIZE 24
#define LOST_COUNT_AT 16
#define THROTTLE_TIME_AT 8

static void take_notice(struct ring_reader *reader, const uint8_t *record,
                        struct coverage *coverage)
{
    uint64_t time_ns = load_u64(record + THROTTLE_TIME_AT);

    switch (load_u32(record)) {
    case PERF_RECORD_LOST:
        if (reader->counts_losses)
            coverage->lost += load_u64(record + LOST_COUNT_AT);
        reader->throttled_since_ns = 0; /* its end may be among the lost */
        break;
    case PERF_RECORD_THROTTLE:
        reader->throttled_since_ns = time_ns;
        break;
    case PERF_RECORD_UNTHROTTLE:
        if (reader->throttled_since_ns && time_ns > reader->throttled_since_ns)
            coverage->throttled_ns += time_ns - reader->throttled_since_ns;
        reader->throttled_since_ns = 0;
        break;
    default:
        break;
    }
}

/* Of the fields that we ask for, the time is the last that the kernel appends to a sideband record.
 */
static bool take_sideband(const struct ring_reader *reader, const uint8_t *record, size_t size,
                          const struct sample_sink *sink)
{
    struct sideband sideband;

    if (!sink->sideband || !perf_decode_sideband(record, size, &sideband))
        return false;
    if (reader->decoder->layout.sample_type & PERF_SAMPLE_TIME)
        sideband.time_ns = load_u64(record + size - sizeof(sideband.time_ns));
    sink->sideband(sink->context, &sideband);
    return true;
}

bool ring_reader_drain(struct ring_reader *reader, const struct sample_sink *sink)
{
    struct coverage coverage = {0};
    struct sample_batch batch;
    struct ring_pass pass;
    bool had_sample = false;
    size_t size;

    sample_batch_init(&batch, sink);
    ring_begin(&pass, &reader->ring);
    for (const uint8_t *record; (record = ring_next(&pass, &size));) {
        if (load_u32(record) != PERF_RECORD_SAMPLE) {
            if (!take_sideband(reader, record, size, sink) && size >= NOTICE_SIZE)
                take_notice(reader, record, &coverage);
            continue;
        }
        had_sample = true;
        if (perf_decode_sample(reader->decoder, record, size, reader->cpu,
                               &batch.samples[batch.count]))
            sample_batch_keep(&batch);
        else
            coverage.invalid++;
    }
    ring_end(&pass);
    sample_batch_flush(&batch);

    reader->was_full = pass.was_full;
    coverage.invalid += pass.corrupt;
    if (coverage.lost || coverage.invalid || coverage.throttled_ns)
        sink->coverage(sink->context, reader->cpu, &coverage);
    return had_sample;
}
