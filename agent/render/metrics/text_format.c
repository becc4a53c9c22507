/* Prometheus text 0.0.4, and OpenMetrics 1.0. */
#include <math.h>
#include <stdlib.h>

#include "agent/render/metrics/formats.h"
#include "agent/render/metrics/walk.h"

struct encoder {
    struct buffer *out;
    bool openmetrics;
    struct buffer constant_labels;
    struct buffer labels; /* of the current series: each one after a comma */
};

/* printf cannot print 128 bits, and would be most of the cost of a scrape. */
static void add_whole(struct buffer *out, count_t value)
{
    char digits[40], *at = digits + sizeof(digits);

    for (; value > UINT64_MAX; value /= 10)
        *--at = (char)('0' + value % 10);

    uint64_t rest = (uint64_t)value;

    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    buffer_add(out, at, (size_t)(digits + sizeof(digits) - at));
}

static void add_number(struct buffer *out, double value)
{
    char text[32];

    if (value >= 0 && value < 0x1p53 && !(value > floor(value))) {
        add_whole(out, (uint64_t)value);
        return;
    }
    snprintf(text, sizeof(text), "%.15g", value);
    if (islessgreater(strtod(text, NULL), value))
        snprintf(text, sizeof(text), "%.17g", value);
    buffer_add_text(out, text);
}

static void add_label(struct buffer *out, const char *name, const char *value)
{
    buffer_add_text(out, ",");
    buffer_add_text(out, name);
    buffer_add_text(out, "=\"");

    char *start = buffer_room(out, 2 * strlen(value)), *at = start;

    for (; at && *value; value++) {
        if (*value == '\\' || *value == '"' || *value == '\n')
            *at++ = '\\';
        *at++ = (char)(*value == '\n' ? 'n' : *value);
    }
    out->size += (size_t)(at - start);
    buffer_add_text(out, "\"");
}

static void add_header(struct encoder *encoder, const struct family *family)
{
    const char *const lines[][2] = {{"# HELP ", family->help},
                                    {"# TYPE ", family_type_name(family->type)}};
    size_t length = strlen(family->name);

    if (encoder->openmetrics && family->type == COUNTER)
        length -= strlen("_total");
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        buffer_add_text(encoder->out, lines[i][0]);
        buffer_add(encoder->out, family->name, length);
        buffer_add_text(encoder->out, " ");
        buffer_add_text(encoder->out, lines[i][1]);
        buffer_add_text(encoder->out, "\n");
    }
}

/* All of a line up to its value. */
static void begin_line(struct encoder *encoder, const struct series *series, const char *suffix)
{
    struct buffer *out = encoder->out;

    buffer_add_text(out, series->family->name);
    buffer_add_text(out, suffix);
    if (encoder->labels.size) {
        buffer_add_text(out, "{");
        buffer_add(out, encoder->labels.bytes + 1, encoder->labels.size - 1);
        buffer_add_text(out, "}");
    }
    buffer_add_text(out, " ");
}

static void add_whole_line(struct encoder *encoder, const struct series *series, const char *suffix,
                           count_t value)
{
    begin_line(encoder, series, suffix);
    add_whole(encoder->out, value);
    buffer_add_text(encoder->out, "\n");
}

static void add_histogram(struct encoder *encoder, const struct series *series)
{
    count_t classic[HISTOGRAM_CLASSIC_COUNT];
    count_t count = histogram_cumulate(series->histogram, classic);
    struct buffer *labels = &encoder->labels;
    size_t own_size = labels->size;

    /* "128.0", not "128": Prometheus 2 makes that of a protobuf scrape, and tells the two apart. */
    for (unsigned i = 0; i < HISTOGRAM_CLASSIC_COUNT; i++, labels->size = own_size) {
        buffer_add_text(labels, ",le=\"");
        add_whole(labels, histogram_edges[histogram_classic[i]]);
        buffer_add_text(labels, ".0\"");
        add_whole_line(encoder, series, "_bucket", classic[i]);
    }
    add_label(labels, "le", "+Inf");
    add_whole_line(encoder, series, "_bucket", count);
    labels->size = own_size;
    add_whole_line(encoder, series, "_sum", series->histogram[HISTOGRAM_SUM]);
    add_whole_line(encoder, series, "_count", count);
}

static void add_series(void *context, const struct series *series)
{
    struct encoder *encoder = context;

    if (series->is_first)
        add_header(encoder, series->family);
    encoder->labels.size = 0;
    for (size_t i = 0; series->family->labels[i]; i++)
        add_label(&encoder->labels, series->family->labels[i], series->label_values[i]);
    buffer_add(&encoder->labels, encoder->constant_labels.bytes, encoder->constant_labels.size);

    if (series->histogram) {
        add_histogram(encoder, series);
    } else if (series->whole) {
        add_whole_line(encoder, series, "", *series->whole);
    } else {
        begin_line(encoder, series, "");
        add_number(encoder->out, series->number);
        buffer_add_text(encoder->out, "\n");
    }
}

void text_format_encode(const struct metrics_input *input, bool openmetrics, struct buffer *out)
{
    struct encoder encoder = {.out = out, .openmetrics = openmetrics};

    for (size_t i = 0; input->labels && i < input->labels->count; i++)
        add_label(&encoder.constant_labels, input->labels->items[i].name,
                  input->labels->items[i].value);
    walk_series(input, add_series, &encoder);
    if (openmetrics)
        buffer_add_text(out, "# EOF\n");
    out->failed |= encoder.labels.failed || encoder.constant_labels.failed;
    buffer_free(&encoder.labels);
    buffer_free(&encoder.constant_labels);
}
