#include "agent/render/readings_text.h"

#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "agent/model/labels.h"

#define VALUE_WIDTH 20

void counts_write_gap(struct buffer *out, const char *name, const char *words)
{
    buffer_printf(out, "  %*s  %s\n", VALUE_WIDTH, words, name);
}

void counts_write_row(struct buffer *out, const char *name, double value, const char *unit,
                      double running_ratio)
{
    if (*unit && value < 1000)
        buffer_printf(out, "  %*.3f  %s", VALUE_WIDTH, value, name);
    else
        buffer_printf(out, "  %*s  %s", VALUE_WIDTH, figure_count(value).text, name);
    if (*unit)
        buffer_add_text(out, ", in ");
    text_add_printable(out, unit);
    if (running_ratio < 0.9995)
        buffer_printf(out, " (scaled up from %s of the time)", figure_percent(running_ratio).text);
    buffer_add_text(out, "\n");
}

static void write_event(const struct readings *readings, const struct reading_total *first,
                        struct buffer *out)
{
    double events = 0, enabled = 0, running = 0;

    for (const struct reading_total *reading_total = readings->items;
         reading_total < readings->items + readings->count; reading_total++) {
        if (reading_total->key.kind != READING_EVENT ||
            strcmp(reading_total->key.name, first->key.name) != 0)
            continue;
        if (reading_total < first)
            return;
        events += (double)reading_total->events * reading_total->key.scale;
        enabled += (double)reading_total->enabled_ns;
        running += (double)reading_total->running_ns;
    }
    counts_write_row(out, first->key.name, events, first->key.unit, running / enabled);
}

static void write_traffic(const struct reading_total *reading_total, struct buffer *out)
{
    char name[2 * EVENT_NAME_SIZE], socket[ID_WORD_SIZE];

    snprintf(name, sizeof(name), "%s %s, socket %s",
             reading_total->key.kind == READING_DRAM ? "DRAM" : "link", reading_total->key.name,
             id_word(reading_total->key.place, socket));
    counts_write_row(out, name, (double)reading_total->events, "bytes",
                     (double)reading_total->running_ns / (double)reading_total->enabled_ns);
}

void counts_write(const struct readings *readings, struct buffer *out)
{
    if (readings->count)
        buffer_add_text(out, "\n== counters ==\n");
    for (size_t i = 0; i < readings->count; i++) {
        const struct reading_total *reading_total = &readings->items[i];

        if (reading_total->key.kind == READING_EVENT)
            write_event(readings, reading_total, out);
        else if (reading_total->key.kind != READING_FREQUENCY)
            write_traffic(reading_total, out);
    }
}
