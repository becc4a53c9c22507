#include "agent/render/metrics/reading_series.h"

void emit_readings(struct walk *walk)
{
    const struct readings *readings = &walk->input->summary->readings;
    const struct family *family = walk->family;
    bool is_place_first =
        strcmp(family->labels[0], reading_scope_label(family->readings->scope)) == 0;
    char id[ID_WORD_SIZE];

    for (size_t i = 0; i < readings->count; i++) {
        const struct reading_total *total = &readings->items[i];
        const struct reading_key *key = &total->key;

        if (key->type != family->readings)
            continue;

        const char *place = total->group ? total->group->label : id_word((int)key->place, id);
        const char *const *labels =
            is_place_first ? LABELS(place, key->name) : LABELS(key->name, place);

        if (family->type == GAUGE)
            walk_number(walk, labels, total->level);
        else if (key->scale < 1 || key->scale > 1)
            walk_number(walk, labels, (double)total->events * key->scale);
        else
            walk_cells(walk, labels, &total->events);
    }
}
