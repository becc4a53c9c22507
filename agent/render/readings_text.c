#include "agent/render/readings_text.h"

#include <stdio.h>

#include "agent/analysis/reading_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/model/labels.h"

static const struct table table = {COLUMNS({"value", 20}, {"name", 0}), "  ", .separator = "  "};

void readings_write_gap(struct buffer *out, const char *name, const char *words)
{
    TABLE_ROW(out, &table, words, name);
}

void readings_write_row(struct buffer *out, const char *name, double value, const char *unit,
                        double running_share)
{
    struct figure figure = figure_count(value);
    struct buffer words = {0};

    if (*unit && value < 1000)
        snprintf(figure.text, sizeof(figure.text), "%.3f", value);
    buffer_printf(&words, "%s%s%s", name, *unit ? ", in " : "", unit);
    if (running_share < 0.9995)
        buffer_printf(&words, " (scaled up from %s of the time)",
                      figure_percent(running_share).text);
    TABLE_ROW(out, &table, figure.text, buffer_text(&words));
    out->failed |= words.failed;
    buffer_free(&words);
}

static bool is_first_of_its_name(const struct readings *readings, const struct reading_key *key)
{
    const struct reading_total *total = readings->items;

    while (total->key.type != key->type || strcmp(total->key.name, key->name) != 0)
        total++;
    return &total->key == key;
}

static void write_reading(const struct readings *readings, const struct reading_key *key,
                          struct buffer *out)
{
    const struct reading_type *type = key->type;
    bool is_apart = type->scope == SCOPE_SOCKET;
    char name[2 * READING_NAME_SIZE], socket[ID_WORD_SIZE];

    if (!is_apart && !is_first_of_its_name(readings, key))
        return;

    struct reading_figures figures =
        reading_figures_of(readings, type, key->name, is_apart ? key->place : ANY_PLACE);

    snprintf(name, sizeof(name), "%s%s%s%s%s", type->title ? type->title : "",
             type->title && *key->name ? " " : "", key->name, is_apart ? ", socket " : "",
             is_apart ? id_word((int)key->place, socket) : "");
    readings_write_row(out, name, figures.value, *key->unit || !type->unit ? key->unit : type->unit,
                       figures.running_share);
}

void readings_write_text(const struct readings *readings, struct buffer *out)
{
    if (readings->count)
        buffer_add_text(out, "\n== counters ==\n");
    for (size_t i = 0; i < readings->count; i++)
        if (!readings->items[i].key.type->is_level)
            write_reading(readings, &readings->items[i].key, out);
}
