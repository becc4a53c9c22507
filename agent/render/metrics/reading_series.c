#include "agent/render/metrics/reading_series.h"

static void emit_meters(struct walk *walk, bool as_level)
{
    const struct meters *meters = &walk->input->snapshot->meters;
    char place[ID_WORD_SIZE];

    for (size_t i = 0; i < meters->count; i++) {
        const struct meter *meter = &meters->items[i];
        const struct meter_key *key = &meter->key;

        if (key->kind != walk->family->cell)
            continue;
        id_word(key->place, place);

        const char *const *labels =
            key->kind == METER_EVENT ? LABELS(key->name, place) : LABELS(place, key->name);

        if (as_level)
            walk_number(walk, labels, meter->level);
        else if (key->scale < 1 || key->scale > 1)
            walk_number(walk, labels, (double)meter->events * key->scale);
        else
            walk_cells(walk, labels, &meter->events);
    }
}

void emit_meter_totals(struct walk *walk)
{
    emit_meters(walk, false);
}

void emit_meter_levels(struct walk *walk)
{
    emit_meters(walk, true);
}
