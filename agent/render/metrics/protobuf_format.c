/* Prometheus's protobuf format, the only one that carries native histograms. */
#include "agent/base/message.h"
#include "agent/render/metrics/formats.h"
#include "agent/render/metrics/walk.h"
#include "prometheus/exposition.pb-c.h"
#include <math.h>

/* Prometheus 2.42 takes an empty histogram for a classic one unless this is above 0. */
#define ZERO_THRESHOLD 0x1p-128

#define MAX_LABELS (FAMILY_MAX_LABELS + MAX_CONSTANT_LABELS)

struct encoder {
    const struct pairs *constant_labels;
    struct buffer *out;
    /* Packed messages in a row read as one, so a family is packed a series at a time. */
    struct buffer family;
};

/* A histogram message, and all that it points to. */
struct histogram_parts {
    Exposition__Histogram message;
    bool is_real;
    Exposition__ClassicBucket classic[HISTOGRAM_CLASSIC_COUNT + 1],
        *classic_list[HISTOGRAM_CLASSIC_COUNT + 1];
    Exposition__Span spans[HISTOGRAM_BUCKETS], *span_list[HISTOGRAM_BUCKETS];
    int64_t deltas[HISTOGRAM_BUCKETS];
    double real_counts[HISTOGRAM_BUCKETS];
};

#define SET_COUNT(parts, message, field, value)                                                    \
    do {                                                                                           \
        (message)->has_##field = !(parts)->is_real;                                                \
        (message)->field = (uint64_t)(value);                                                      \
        (message)->has_real_##field = (parts)->is_real;                                            \
        (message)->real_##field = (double)(value);                                                 \
    } while (0)

static Exposition__Span *add_span(struct histogram_parts *parts, unsigned offset)
{
    size_t index = parts->message.n_spans++;

    exposition__span__init(&parts->spans[index]);
    parts->spans[index].offset = (int32_t)offset;
    return parts->span_list[index] = &parts->spans[index];
}

static void add_native(struct histogram_parts *parts, const count_t *buckets)
{
    Exposition__Histogram *message = &parts->message;
    Exposition__Span *span = NULL;
    unsigned span_end = 0;
    count_t previous = 0;

    message->spans = parts->span_list;
    message->deltas = parts->deltas;
    message->real_counts = parts->real_counts;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (!buckets[bucket])
            continue;
        if (!span || bucket > span_end)
            span = add_span(parts, bucket - span_end);
        span->length++;
        span_end = bucket + 1;
        if (parts->is_real)
            message->real_counts[message->n_real_counts++] = (double)buckets[bucket];
        else
            message->deltas[message->n_deltas++] = (int64_t)buckets[bucket] - (int64_t)previous;
        previous = buckets[bucket];
    }
    if (!span)
        add_span(parts, 0);
}

static void build_histogram(struct histogram_parts *parts, const count_t *cells)
{
    Exposition__Histogram *message = &parts->message;
    count_t classic[HISTOGRAM_CLASSIC_COUNT];
    count_t count = histogram_cumulate(cells, classic);

    exposition__histogram__init(message);
    parts->is_real = count > INT64_MAX;
    SET_COUNT(parts, message, count, count);
    SET_COUNT(parts, message, zero_count, cells[HISTOGRAM_ZERO]);
    message->sum = (double)cells[HISTOGRAM_SUM];
    message->schema = HISTOGRAM_SCHEMA;
    message->zero_threshold = ZERO_THRESHOLD;
    message->classic = parts->classic_list;
    /* Prometheus would supply the last, but Telegraf copies only those that are listed. */
    message->n_classic = HISTOGRAM_CLASSIC_COUNT + 1;
    for (size_t i = 0; i <= HISTOGRAM_CLASSIC_COUNT; i++) {
        bool is_last = i == HISTOGRAM_CLASSIC_COUNT;
        Exposition__ClassicBucket *bucket = parts->classic_list[i] = &parts->classic[i];

        exposition__classic_bucket__init(bucket);
        bucket->upper_bound = is_last ? INFINITY : (double)histogram_edges[histogram_classic[i]];
        SET_COUNT(parts, bucket, count, is_last ? count : classic[i]);
    }
    add_native(parts, cells + HISTOGRAM_FIRST);
}

/* Each family goes out behind its length, as a varint. */
static void end_family(struct encoder *encoder)
{
    for (size_t rest = encoder->family.size; rest; rest >>= 7)
        buffer_add(encoder->out, &(uint8_t){(uint8_t)((rest & 0x7f) | (rest > 0x7f ? 0x80 : 0))},
                   1);
    buffer_add(encoder->out, encoder->family.bytes, encoder->family.size);
    encoder->family.size = 0;
}

static void pack_series(struct encoder *encoder, const struct series *series,
                        Exposition__Series *message)
{
    static const Exposition__Type types[] = {[COUNTER] = EXPOSITION__TYPE__COUNTER,
                                             [GAUGE] = EXPOSITION__TYPE__GAUGE,
                                             [HISTOGRAM] = EXPOSITION__TYPE__HISTOGRAM};
    Exposition__Family family = EXPOSITION__FAMILY__INIT;

    if (series->is_first) {
        end_family(encoder);
        family.name = (char *)series->family->name;
        family.help = (char *)series->family->help;
        family.has_type = true;
        family.type = types[series->family->type];
    }
    family.n_series = 1;
    family.series = &message;
    message_pack(&encoder->family, &family.base);
}

static void add_label(Exposition__Series *message, Exposition__Label *labels, const char *name,
                      const char *value)
{
    Exposition__Label *label = &labels[message->n_labels];

    exposition__label__init(label);
    label->name = (char *)name;
    label->value = (char *)value;
    message->labels[message->n_labels++] = label;
}

static void add_series(void *context, const struct series *series)
{
    struct encoder *encoder = context;
    const struct pairs *constant = encoder->constant_labels;
    Exposition__Series message = EXPOSITION__SERIES__INIT;
    Exposition__Number number = EXPOSITION__NUMBER__INIT;
    Exposition__Timestamp created = EXPOSITION__TIMESTAMP__INIT;
    Exposition__Label labels[MAX_LABELS], *label_list[MAX_LABELS];
    struct histogram_parts histogram;

    message.labels = label_list;
    for (size_t i = 0; series->family->labels[i]; i++)
        add_label(&message, labels, series->family->labels[i], series->label_values[i]);
    for (size_t i = 0; constant && i < constant->count; i++)
        add_label(&message, labels, constant->items[i].name, constant->items[i].value);

    number.value = series->number;
    created.seconds = series->created_wall_ns / NS_PER_SECOND;
    created.nanos = (int32_t)(series->created_wall_ns % NS_PER_SECOND);
    number.created = series->created_wall_ns ? &created : NULL;
    if (series->histogram) {
        build_histogram(&histogram, series->histogram);
        message.histogram = &histogram.message;
    } else if (series->family->type == COUNTER) {
        message.counter = &number;
    } else {
        message.gauge = &number;
    }
    pack_series(encoder, series, &message);
}

void protobuf_format_encode(const struct metrics_input *input, struct buffer *out)
{
    struct encoder encoder = {.constant_labels = input->labels, .out = out};

    walk_series(input, add_series, &encoder);
    end_family(&encoder);
    out->failed |= encoder.family.failed;
    buffer_free(&encoder.family);
}
