#include "agent/render/groups_text.h"

#include <stdlib.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"

#define SHOWN_GROUPS 10

struct weighed {
    double weight;
    const struct group_totals *group;
};

static int by_weight(const void *left, const void *right)
{
    double a = ((const struct weighed *)left)->weight, b = ((const struct weighed *)right)->weight;

    return (a < b) - (a > b);
}

void groups_write(const struct snapshot *snapshot, size_t sampler, struct buffer *out)
{
    bool is_in_cycles = snapshot->samplers[sampler].info.measures & BIT(MEASURES_LATENCY);
    struct weighed *rows = calloc(snapshot->group_count + 1, sizeof(*rows));
    double total = 0;

    out->failed |= !rows;
    for (size_t i = 0; rows && i < snapshot->group_count; i++) {
        const count_t *cells = snapshot->groups[i].counts[sampler].cells;

        rows[i] =
            (struct weighed){is_in_cycles ? 0 : (double)cells[GROUP_EVENTS], &snapshot->groups[i]};
        for (size_t served = 0; served < SERVED_BY_COUNT; served++)
            rows[i].weight += (double)cells[GROUP_CYCLES + served];
        total += rows[i].weight;
    }
    if (rows && total > 0) {
        qsort(rows, snapshot->group_count, sizeof(*rows), by_weight);
        buffer_printf(out, "\nBusiest cgroups (share of %s)\n",
                      is_in_cycles ? "load cycles" : "events");
    }
    for (size_t i = 0; rows && i < snapshot->group_count && i < SHOWN_GROUPS && rows[i].weight > 0;
         i++)
        buffer_printf(out, "  %6s  %s\n", figure_percent(summary_ratio(rows[i].weight, total)).text,
                      rows[i].group->name->label);
    free(rows);
}
