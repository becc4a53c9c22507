#include "agent/render/ranking_folded.h"

#include "collectors/base/map.h"

/* Java's signatures have semicolons. */
static void add_frame(struct buffer *line, const char *name)
{
    if (line->size)
        buffer_add_text(line, ";");
    for (; *name; name++)
        buffer_add(line, *name == ';' ? ":" : name, 1);
}

static bool add_row(struct map *weights, const json_t *row)
{
    const json_t *stack = json_object_get(row, "stack");
    struct buffer line = {0};

    add_frame(&line, json_text_at(row, "process"));
    for (size_t i = json_array_size(stack); i--;)
        add_frame(&line, json_string_value(json_array_get(stack, i)));

    const char *text = buffer_text(&line);
    double *weight = line.failed ? NULL : map_insert(weights, text, line.size, sizeof(*weight));

    if (weight)
        *weight += json_number_at(row, "weight");
    buffer_free(&line);
    return weight != NULL;
}

void ranking_write_folded(const json_t *top, struct buffer *out)
{
    double rest = json_number_at(top, "selection_total");
    struct map weights = {0};
    const json_t *row;
    size_t i;

    json_array_foreach (json_object_get(top, "rows"), i, row)
        out->failed |= !add_row(&weights, row);
    map_foreach (const double, weight, &weights) {
        buffer_printf(out, "%s %.0f\n", map_key(weight), *weight);
        rest -= *weight;
    }
    if (rest > 1e-9 * json_number_at(top, "selection_total"))
        buffer_printf(out, "[other] %.0f\n", rest);
    map_free(&weights);
}
