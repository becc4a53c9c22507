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

static void write_event(const struct meters *meters, const struct meter *first, struct buffer *out)
{
    double events = 0, enabled = 0, running = 0;

    for (const struct meter *meter = meters->items; meter < meters->items + meters->count;
         meter++) {
        if (meter->key.kind != METER_EVENT || strcmp(meter->key.name, first->key.name) != 0)
            continue;
        if (meter < first)
            return;
        events += (double)meter->events * meter->key.scale;
        enabled += (double)meter->enabled_ns;
        running += (double)meter->running_ns;
    }
    counts_write_row(out, first->key.name, events, first->key.unit, running / enabled);
}

static void write_traffic(const struct meter *meter, struct buffer *out)
{
    char name[2 * EVENT_NAME_SIZE], socket[ID_WORD_SIZE];

    snprintf(name, sizeof(name), "%s %s, socket %s",
             meter->key.kind == METER_DRAM ? "DRAM" : "link", meter->key.name,
             id_word(meter->key.place, socket));
    counts_write_row(out, name, (double)meter->events, "bytes",
                     (double)meter->running_ns / (double)meter->enabled_ns);
}

void counts_write(const struct meters *meters, struct buffer *out)
{
    if (meters->count)
        buffer_add_text(out, "\n== counters ==\n");
    for (size_t i = 0; i < meters->count; i++) {
        const struct meter *meter = &meters->items[i];

        if (meter->key.kind == METER_EVENT)
            write_event(meters, meter, out);
        else if (meter->key.kind != METER_FREQUENCY)
            write_traffic(meter, out);
    }
}
