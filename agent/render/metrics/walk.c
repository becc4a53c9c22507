#include "agent/render/metrics/walk.h"

#include <fnmatch.h>
#include <math.h>

static bool is_excluded(const struct string_list *patterns, const char *name)
{
    for (size_t i = 0; patterns && i < patterns->count; i++)
        if (fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

void walk_series(const struct metrics_input *input,
                 void (*visit)(void *context, const struct series *series), void *context)
{
    for (const struct family *family = families(); family->name; family++) {
        struct walk walk = {input, visit, context, family, false, 0};

        if (!is_excluded(input->exclude, family->name))
            family->emit(&walk);
    }
}

static void visit(struct walk *walk, struct series *series)
{
    series->family = walk->family;
    series->created_wall_ns = walk->created_wall_ns;
    series->is_first = !walk->family_has_series;
    walk->family_has_series = true;
    walk->visit(walk->context, series);
}

void walk_number(struct walk *walk, const char *const *label_values, double number)
{
    if (!isnan(number))
        visit(walk, &(struct series){.label_values = label_values, .number = number});
}

void walk_cells(struct walk *walk, const char *const *label_values, const count_t *cells)
{
    struct series series = {.label_values = label_values};

    if (walk->family->type == HISTOGRAM) {
        series.histogram = cells;
    } else if (walk->family->in_nanoseconds) {
        series.number = (double)*cells / NS_PER_SECOND;
    } else {
        series.number = (double)*cells;
        series.whole = cells;
    }
    visit(walk, &series);
}
