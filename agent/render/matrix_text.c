#include "agent/render/matrix_text.h"

#include <math.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/model/labels.h"

#define COLUMNS_PER_BLOCK 4 /* so that it fits in 80 columns */
#define ANY (-1)

struct matrix {
    const struct sampler_totals *sampler;
    const struct topology *topology;
    struct buffer *out;
};

struct traffic {
    double loads, cycles;
};

static bool matches(int wanted, unsigned value)
{
    return wanted == ANY || (unsigned)wanted == value;
}

static struct traffic traffic_of(const struct matrix *matrix, int from, int to, int locality)
{
    const struct node_counts *node_counts = matrix->sampler->node_counts;
    struct traffic traffic = {0};

    for (uint16_t row = 0; row < node_counts->node_count; row++) {
        for (unsigned i = 0;
             matches(from, row) && i < node_counts->node_count * (unsigned)LOCALITY_COUNT; i++) {
            const count_t *cells = node_counts_row(node_counts, row) +
                                   numa_cell(i / LOCALITY_COUNT, i % LOCALITY_COUNT);

            if (matches(to, i / LOCALITY_COUNT) && matches(locality, i % LOCALITY_COUNT)) {
                traffic.loads += (double)cells[NUMA_LOADS];
                traffic.cycles += (double)cells[NUMA_CYCLES];
            }
        }
    }
    return traffic;
}

static struct figure mean_of(const struct matrix *matrix, struct traffic traffic)
{
    bool is_timed = matrix->sampler->info.measures & BIT(MEASURES_LATENCY);

    return figure_count(is_timed ? summary_ratio(traffic.cycles, traffic.loads) : NAN);
}

static void write_node(const struct matrix *matrix, const char *format, const char *side,
                       uint16_t node)
{
    char id[ID_WORD_SIZE], text[32];

    snprintf(text, sizeof(text), "%s %s", side, id_word(matrix->topology->nodes[node].id, id));
    buffer_printf(matrix->out, format, text);
}

static void write_block(const struct matrix *matrix, const uint16_t *columns, size_t count)
{
    buffer_printf(matrix->out, "  %-13s", "");
    for (size_t i = 0; i < count; i++)
        write_node(matrix, "%16s", "mem", columns[i]);
    buffer_add_text(matrix->out, "\n");
    for (uint16_t row = 0; row < matrix->topology->node_count; row++) {
        double row_loads = traffic_of(matrix, row, ANY, ANY).loads;

        if (!(row_loads > 0))
            continue;
        write_node(matrix, "  %-13s", "cpu", row);
        for (size_t i = 0; i < count; i++) {
            struct traffic traffic = traffic_of(matrix, row, columns[i], ANY);

            buffer_printf(matrix->out, "%9s %6s", figure_percent(traffic.loads / row_loads).text,
                          mean_of(matrix, traffic).text);
        }
        buffer_add_text(matrix->out, "\n");
    }
}

static void write_localities(const struct matrix *matrix, double all_loads)
{
    for (int i = 1; i <= LOCALITY_COUNT; i++) {
        int locality = i % LOCALITY_COUNT; /* unknown last */
        struct traffic traffic = traffic_of(matrix, ANY, ANY, locality);

        if (traffic.loads > 0)
            buffer_printf(matrix->out, "  %-13s%9s %6s\n", locality_words.names[locality],
                          figure_percent(traffic.loads / all_loads).text,
                          mean_of(matrix, traffic).text);
    }
}

void matrix_write(const struct sampler_totals *sampler, const struct topology *topology,
                  struct buffer *out)
{
    const struct matrix matrix = {sampler, topology, out};
    double all_loads = traffic_of(&matrix, ANY, ANY, ANY).loads;
    uint16_t columns[NODE_LIMIT + 1];
    size_t count = 0;

    if (!(all_loads > 0))
        return;
    for (unsigned i = 1; i <= topology->node_count; i++) {
        uint16_t node = (uint16_t)(i % topology->node_count);

        if (topology->nodes[node].has_memory || traffic_of(&matrix, ANY, node, ANY).loads > 0)
            columns[count++] = node;
    }
    buffer_add_text(out, "\nLoads from memory, node to node (share of the row, mean cycles)\n");
    for (size_t first = 0; first < count; first += COLUMNS_PER_BLOCK)
        write_block(&matrix, columns + first,
                    count - first < COLUMNS_PER_BLOCK ? count - first : COLUMNS_PER_BLOCK);
    buffer_add_text(out, "\nThe same loads, by locality\n");
    write_localities(&matrix, all_loads);
}
