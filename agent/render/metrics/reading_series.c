#include "agent/render/metrics/reading_series.h"

static void emit_readings(struct walk *walk, bool as_level)
{
    const struct readings *readings = &walk->input->snapshot->readings;
    char place[ID_WORD_SIZE];

    for (size_t i = 0; i < readings->count; i++) {
        const struct reading_total *reading_total = &readings->items[i];
        const struct reading_key *key = &reading_total->key;

        if (key->kind != walk->family->cell)
            continue;
        id_word(key->place, place);

        const char *const *labels =
            key->kind == READING_EVENT ? LABELS(key->name, place) : LABELS(place, key->name);

        if (as_level)
            walk_number(walk, labels, reading_total->level);
        else if (key->scale < 1 || key->scale > 1)
            walk_number(walk, labels, (double)reading_total->events * key->scale);
        else
            walk_cells(walk, labels, &reading_total->events);
    }
}

void emit_reading_totals(struct walk *walk)
{
    emit_readings(walk, false);
}

void emit_reading_levels(struct walk *walk)
{
    emit_readings(walk, true);
}
