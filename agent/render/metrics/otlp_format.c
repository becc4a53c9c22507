#include "agent/render/metrics/otlp_format.h"

#include "agent/base/clock.h"
#include "agent/base/message.h"
#include "agent/render/metrics/walk.h"
#include "otlp/export.pb-c.h"

#define TEMPORALITY_CUMULATIVE 2
#define OWN_RESOURCE_ATTRIBUTES 4
/* Enough for a point, and for the resource. */
#define MAX_ATTRIBUTES                                                                             \
    (FAMILY_MAX_LABELS + MAX_CONSTANT_LABELS + OWN_RESOURCE_ATTRIBUTES +                           \
     OTLP_MAX_RESOURCE_ATTRIBUTES)

struct attributes {
    Otlp__Attribute items[MAX_ATTRIBUTES], *list[MAX_ATTRIBUTES];
    Otlp__Value values[MAX_ATTRIBUTES];
    size_t count;
};

struct encoder {
    const struct pairs *constant_labels;
    const struct otlp_stamp *stamp;
    struct arena arena;
    Otlp__ScopeMetrics scope;
    Otlp__Points *points; /* of the latest metric */
    size_t point_capacity;
    bool has_histogram;
};

static void add_attribute(struct attributes *attributes, const char *key, const char *text)
{
    size_t i = attributes->count++;

    otlp__value__init(&attributes->values[i]);
    attributes->values[i].kind_case = OTLP__VALUE__KIND_TEXT;
    attributes->values[i].text = (char *)text;
    otlp__attribute__init(attributes->list[i] = &attributes->items[i]);
    attributes->items[i].key = (char *)key;
    attributes->items[i].value = &attributes->values[i];
}

static void set_attribute(struct attributes *attributes, const char *key, const char *text)
{
    for (size_t i = 0; i < attributes->count; i++) {
        if (strcmp(attributes->items[i].key, key) == 0) {
            attributes->values[i].text = (char *)text;
            return;
        }
    }
    add_attribute(attributes, key, text);
}

/* Only one that the name ends in, so that a receiver which appends units renames nothing. */
static const char *unit_of(const char *name)
{
    static const char *const units[][2] = {
        {"_bytes", "By"}, {"_seconds", "s"}, {"_hertz", "Hz"}, {"_cycles", "{cycle}"}};

    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        const char *word = strstr(name, units[i][0]),
                   *rest = word ? word + strlen(units[i][0]) : NULL;

        if (rest && (!*rest || strcmp(rest, "_total") == 0))
            return units[i][1];
    }
    return "";
}

static void begin_metric(struct encoder *encoder, const struct family *family)
{
    static const Otlp__Metric__DataCase kinds[] = {[COUNTER] = OTLP__METRIC__DATA_SUM,
                                                   [GAUGE] = OTLP__METRIC__DATA_GAUGE,
                                                   [HISTOGRAM] =
                                                       OTLP__METRIC__DATA_EXPONENTIAL_HISTOGRAM};
    Otlp__Metric *metric = MESSAGE_APPEND(&encoder->arena, &encoder->scope, metrics, otlp__metric);

    encoder->points = metric ? message_new(&encoder->arena, &otlp__points__descriptor) : NULL;
    encoder->point_capacity = 0;
    if (!encoder->points)
        return;
    metric->name = (char *)family->name;
    metric->description = (char *)family->help;
    metric->unit = (char *)unit_of(family->name);
    metric->data_case = family->type == HISTOGRAM && encoder->stamp->has_explicit_buckets
                            ? OTLP__METRIC__DATA_EXPLICIT_HISTOGRAM
                            : kinds[family->type];
    metric->sum = encoder->points; /* all share one union */
    encoder->points->temporality = family->type == GAUGE ? 0 : TEMPORALITY_CUMULATIVE;
    encoder->points->is_monotonic = family->type == COUNTER;
}

static void add_point(struct encoder *encoder, const ProtobufCMessage *point)
{
    Otlp__Points *points = encoder->points;
    uint8_t *bytes = arena_take(&encoder->arena, protobuf_c_message_get_packed_size(point), 1);

    if (points->n_points == encoder->point_capacity) {
        encoder->point_capacity = 2 * encoder->point_capacity + 4;

        ProtobufCBinaryData *larger =
            arena_take(&encoder->arena, encoder->point_capacity, sizeof(*larger));

        if (larger && points->n_points)
            memcpy(larger, points->points, points->n_points * sizeof(*larger));
        points->points = larger;
    }
    if (bytes && points->points)
        points->points[points->n_points++] =
            (ProtobufCBinaryData){protobuf_c_message_pack(point, bytes), bytes};
}

static void add_number(struct encoder *encoder, const struct series *series,
                       struct attributes *attributes)
{
    Otlp__NumberPoint point = OTLP__NUMBER_POINT__INIT;

    point.attributes = attributes->list;
    point.n_attributes = attributes->count;
    if (series->family->type == COUNTER)
        point.start_unix_nano = (uint64_t)(series->created_wall_ns ? series->created_wall_ns
                                                                   : encoder->stamp->start_wall_ns);
    point.time_unix_nano = (uint64_t)encoder->stamp->now_wall_ns;
    if (series->whole && *series->whole <= INT64_MAX) {
        point.value_case = OTLP__NUMBER_POINT__VALUE_WHOLE;
        point.whole = (int64_t)*series->whole;
    } else {
        point.value_case = OTLP__NUMBER_POINT__VALUE_REAL;
        point.real = series->number;
    }
    add_point(encoder, &point.base);
}

static void add_histogram(struct encoder *encoder, const count_t *cells,
                          struct attributes *attributes)
{
    Otlp__HistogramPoint point = OTLP__HISTOGRAM_POINT__INIT;
    Otlp__Buckets buckets = OTLP__BUCKETS__INIT;
    uint64_t counts[HISTOGRAM_BUCKETS];
    size_t first = 0, end = 0;

    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        counts[bucket] = count_narrow(cells[HISTOGRAM_FIRST + bucket]);
        first = counts[bucket] && !end ? bucket : first;
        end = counts[bucket] ? bucket + 1 : end;
    }
    /* OTLP numbers a bucket by its lower edge, and Prometheus by its upper one. */
    buckets.offset = end ? (int32_t)first - 1 : 0;
    buckets.counts = counts + first;
    buckets.n_counts = end - first;

    point.attributes = attributes->list;
    point.n_attributes = attributes->count;
    point.start_unix_nano = (uint64_t)encoder->stamp->start_wall_ns;
    point.time_unix_nano = (uint64_t)encoder->stamp->now_wall_ns;
    point.count = count_narrow(histogram_count(cells));
    point.optional_sum_case = OTLP__HISTOGRAM_POINT__OPTIONAL_SUM_SUM;
    point.sum = (double)cells[HISTOGRAM_SUM];
    point.scale = HISTOGRAM_SCHEMA;
    point.zero_count = count_narrow(cells[HISTOGRAM_ZERO]);
    point.positive = &buckets;
    add_point(encoder, &point.base);
}

static void add_explicit_histogram(struct encoder *encoder, const count_t *cells,
                                   struct attributes *attributes)
{
    Otlp__ExplicitPoint point = OTLP__EXPLICIT_POINT__INIT;
    count_t cumulative[HISTOGRAM_CLASSIC_COUNT + 1];
    uint64_t counts[HISTOGRAM_CLASSIC_COUNT + 1];
    double bounds[HISTOGRAM_CLASSIC_COUNT];

    cumulative[HISTOGRAM_CLASSIC_COUNT] = histogram_cumulate(cells, cumulative);
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        counts[i] = count_narrow(cumulative[i] - (i ? cumulative[i - 1] : 0));
    for (size_t i = 0; i < ARRAY_LENGTH(bounds); i++)
        bounds[i] = histogram_edges[histogram_classic[i]];
    point.attributes = attributes->list;
    point.n_attributes = attributes->count;
    point.start_unix_nano = (uint64_t)encoder->stamp->start_wall_ns;
    point.time_unix_nano = (uint64_t)encoder->stamp->now_wall_ns;
    point.count = count_narrow(cumulative[HISTOGRAM_CLASSIC_COUNT]);
    point.optional_sum_case = OTLP__EXPLICIT_POINT__OPTIONAL_SUM_SUM;
    point.sum = (double)cells[HISTOGRAM_SUM];
    point.counts = counts;
    point.n_counts = ARRAY_LENGTH(counts);
    point.bounds = bounds;
    point.n_bounds = ARRAY_LENGTH(bounds);
    add_point(encoder, &point.base);
}

static void add_series(void *context, const struct series *series)
{
    struct encoder *encoder = context;
    const struct pairs *constant = encoder->constant_labels;
    struct attributes attributes;

    if (series->is_first)
        begin_metric(encoder, series->family);
    if (encoder->arena.failed || !encoder->points)
        return;
    attributes.count = 0;
    for (size_t i = 0; series->family->labels[i]; i++)
        add_attribute(&attributes, series->family->labels[i], series->label_values[i]);
    for (size_t i = 0; constant && i < constant->count; i++)
        add_attribute(&attributes, constant->items[i].name, constant->items[i].value);
    encoder->has_histogram |= series->histogram != NULL;
    if (series->histogram && encoder->stamp->has_explicit_buckets)
        add_explicit_histogram(encoder, series->histogram, &attributes);
    else if (series->histogram)
        add_histogram(encoder, series->histogram, &attributes);
    else
        add_number(encoder, series, &attributes);
}

bool otlp_encode(const struct metrics_input *input, const struct otlp_stamp *stamp,
                 struct buffer *out)
{
    struct encoder encoder = {
        .constant_labels = input->labels, .stamp = stamp, .scope = OTLP__SCOPE_METRICS__INIT};
    Otlp__Request request = OTLP__REQUEST__INIT;
    Otlp__ResourceMetrics metrics = OTLP__RESOURCE_METRICS__INIT;
    Otlp__Resource resource = OTLP__RESOURCE__INIT;
    Otlp__Scope scope = OTLP__SCOPE__INIT;
    struct attributes attributes = {.count = 0};

    /* The host's name, and not the run's id, so that a restart makes no new series. */
    add_attribute(&attributes, "service.instance.id", stamp->host_name);
    add_attribute(&attributes, "service.name", "ibs_exporter");
    add_attribute(&attributes, "service.version", IBS_VERSION);
    add_attribute(&attributes, "host.name", stamp->host_name);
    for (size_t i = 0; i < stamp->resource->count; i++)
        set_attribute(&attributes, stamp->resource->items[i].name, stamp->resource->items[i].value);
    resource.attributes = attributes.list;
    resource.n_attributes = attributes.count;
    scope.name = "ibs_exporter";
    scope.version = IBS_VERSION;
    encoder.scope.scope = &scope;
    encoder.scope.metrics = message_array(&encoder.arena, FAMILY_LIMIT);
    walk_series(input, add_series, &encoder);

    metrics.resource = &resource;
    metrics.scopes = (Otlp__ScopeMetrics *[]){&encoder.scope};
    metrics.n_scopes = 1;
    request.resources = (Otlp__ResourceMetrics *[]){&metrics};
    request.n_resources = 1;
    out->failed |= encoder.arena.failed;
    if (!out->failed)
        message_pack(out, &request.base);
    arena_free(&encoder.arena);
    return encoder.has_histogram;
}
