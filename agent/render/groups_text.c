#include "agent/render/groups_text.h"

#include <stdlib.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"

#define SHOWN_GROUPS 10

struct weighed {
    double weight;
    const struct group_name *name;
};

static int by_weight(const void *left, const void *right)
{
    double a = ((const struct weighed *)left)->weight, b = ((const struct weighed *)right)->weight;

    return (a < b) - (a > b);
}

void groups_write_text(const struct summary *summary, const struct sampler_summary *sampler,
                       struct buffer *out)
{
    const struct table table = {COLUMNS({"share", 6}, {"group", 0}), "  ", .separator = "  "};
    size_t count = sampler->group_count;
    struct weighed *rows = calloc(count + 1, sizeof(*rows));
    double total = 0;

    out->failed |= !rows;
    for (size_t i = 0; rows && i < count; i++) {
        rows[i] = (struct weighed){group_counts_weight(&sampler->groups[i], &sampler->info),
                                   summary->groups[i]};
        total += rows[i].weight;
    }
    if (rows && total > 0) {
        qsort(rows, count, sizeof(*rows), by_weight);
        buffer_printf(out, "\nBusiest cgroups (share of %s)\n",
                      sampler_measures(&sampler->info, MEASURES_LATENCY) ? "load cycles"
                                                                         : "events");
    }
    for (size_t i = 0; rows && i < count && i < SHOWN_GROUPS && rows[i].weight > 0; i++) {
        char room[GROUP_TITLE_SIZE];
        const char *title = group_name_title(rows[i].name, room);

        TABLE_ROW(out, &table, figure_percent(rows[i].weight / total).text,
                  title ? title : rows[i].name->label);
    }
    free(rows);
}
