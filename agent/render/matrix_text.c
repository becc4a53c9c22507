#include "agent/render/matrix_text.h"

#include <stdio.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/model/labels.h"

#define COLUMNS_PER_BLOCK 4 /* so that it fits in 80 columns */

static const struct table table = {COLUMNS({"", -15}, {"", 14}), .start = "  "};

struct matrix {
    const struct sampler_summary *sampler;
    const struct topology *topology;
    struct buffer *out;
};

static struct figure node_name(const struct matrix *matrix, const char *side, uint16_t node)
{
    char id[ID_WORD_SIZE];
    struct figure name;

    snprintf(name.text, sizeof(name.text), "%s%s", side,
             id_word(matrix->topology->nodes[node].id, id));
    return name;
}

static struct figure share_and_mean(struct numa_figures figures, double all_loads)
{
    struct figure cell;

    snprintf(cell.text, sizeof(cell.text), "%s %6s", figure_percent(figures.loads / all_loads).text,
             figure_count(figures.mean_cycles).text);
    return cell;
}

static void write_block(const struct matrix *matrix, const uint16_t *columns, size_t count)
{
    struct figure figures[1 + COLUMNS_PER_BLOCK] = {0};
    const char *cells[1 + COLUMNS_PER_BLOCK];

    for (size_t i = 0; i <= count; i++)
        cells[i] = figures[i].text;
    for (size_t i = 0; i < count; i++)
        figures[1 + i] = node_name(matrix, "from node ", columns[i]);
    table_add_row(matrix->out, &table, cells, 1 + count);

    for (uint16_t row = 0; row < matrix->topology->node_count; row++) {
        double row_loads = numa_figures_of(matrix->sampler, row, FIGURES_ALL, FIGURES_ALL).loads;

        if (!(row_loads > 0))
            continue;
        figures[0] = node_name(matrix, "on node ", row);
        for (size_t i = 0; i < count; i++)
            figures[1 + i] = share_and_mean(
                numa_figures_of(matrix->sampler, row, columns[i], FIGURES_ALL), row_loads);
        table_add_row(matrix->out, &table, cells, 1 + count);
    }
}

static void write_localities(const struct matrix *matrix, double all_loads)
{
    for (int i = 1; i <= LOCALITY_COUNT; i++) {
        int locality = i % LOCALITY_COUNT; /* unknown last */
        struct numa_figures figures =
            numa_figures_of(matrix->sampler, FIGURES_ALL, FIGURES_ALL, locality);

        if (figures.loads > 0)
            TABLE_ROW(matrix->out, &table, locality_words.names[locality],
                      share_and_mean(figures, all_loads).text);
    }
}

void matrix_write_text(const struct sampler_summary *sampler, const struct topology *topology,
                       struct buffer *out)
{
    const struct matrix matrix = {sampler, topology, out};
    double all_loads = numa_figures_of(sampler, FIGURES_ALL, FIGURES_ALL, FIGURES_ALL).loads;
    uint16_t columns[NODE_LIMIT + 1];
    size_t count = 0;

    if (!(all_loads > 0))
        return;
    for (unsigned i = 1; i <= topology->node_count; i++) {
        uint16_t node = (uint16_t)(i % topology->node_count);

        if (topology->nodes[node].has_memory ||
            numa_figures_of(sampler, FIGURES_ALL, node, FIGURES_ALL).loads > 0)
            columns[count++] = node;
    }

    if (topology->node_count > 1) {
        buffer_add_text(out, "\nLoads from memory, node to node (share of the row, mean cycles)\n");
        for (size_t first = 0; first < count; first += COLUMNS_PER_BLOCK)
            write_block(&matrix, columns + first,
                        count - first < COLUMNS_PER_BLOCK ? count - first : COLUMNS_PER_BLOCK);
        buffer_add_text(out,
                        "  A row is the node that the load ran on, and a column the node whose "
                        "memory served it.\n");
    }
    buffer_printf(out, "\n%s, by locality (share, mean cycles)\n",
                  topology->node_count > 1 ? "The same loads" : "Loads from memory");
    write_localities(&matrix, all_loads);
}
