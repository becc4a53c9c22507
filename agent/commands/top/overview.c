#include "agent/commands/top/overview.h"

#include <math.h>

#include "agent/analysis/reading_figures.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/commands/top/screen.h"
#include "agent/model/labels.h"

#define LINES_BELOW_NODES 11

static void flush_line(enum style style, struct buffer *line)
{
    screen_add_line(style, buffer_text(line));
    line->size = 0;
}

static void draw_health(const json_t *status, bool samples_memory)
{
    json_t *collectors = json_object_get(status, "collectors"),
           *ibs = json_object_get(collectors, "ibs"), *one;
    struct buffer line = {0};
    bool is_well = true;
    const char *name;

    json_object_foreach (collectors, name, one) {
        const char *state = json_text_at(one, "state");

        if (strcmp(state, "off") != 0 &&
            (strcmp(name, "topology") != 0 || strcmp(state, "running") != 0))
            buffer_printf(&line, "%s%s %s", line.size ? " · " : " ", name, state);
        is_well &= !strstr("partial paused denied failed", state);
    }
    flush_line(is_well ? STYLE_QUIET : STYLE_WARNING, &line);
    if (ibs && (!samples_memory || strcmp(json_text_at(ibs, "state"), "paused") == 0)) {
        buffer_printf(&line, " Memory is not being sampled: %s", json_text_at(ibs, "cause"));
        screen_add_wrapped(STYLE_WARNING, buffer_text(&line));
        line.size = 0;
        buffer_printf(&line, " Fix: %s", json_text_at(ibs, "fix"));
        if (*json_text_at(ibs, "fix"))
            screen_add_wrapped(STYLE_WARNING, buffer_text(&line));
    }
    buffer_free(&line);
}

static bool has_memory(const struct recent *recent)
{
    return recent->sampler && sampler_measures(&recent->sampler->info, MEASURES_LATENCY);
}

void overview_draw_heading(const struct recent *recent, const json_t *status, const char *trouble)
{
    const struct host_info *host = &recent->host.host;
    struct buffer line = {0};

    buffer_printf(&line, " ibs_exporter top%s", host->is_replay ? " · REPLAY of a recording" : "");
    if (host->is_known) {
        int nodes = recent->host.topology->node_count - 1;

        buffer_printf(&line, " · %s · %s · %d node%s", host->name,
                      cpu_model_zen(&host->cpu) ? cpu_model_microarch(&host->cpu)
                                                : cpu_vendor_name(host->cpu.vendor),
                      nodes, nodes == 1 ? "" : "s");
    }
    flush_line(STYLE_BAR, &line);

    buffer_printf(&line, " %s", *trouble ? trouble : "Waiting for the first window");
    if (*trouble || !recent->window_count)
        screen_add_wrapped(STYLE_WARNING, buffer_text(&line));
    else
        draw_health(status, has_memory(recent));
    screen_add_line(STYLE_PLAIN, "");
    buffer_free(&line);
}

size_t overview_row_count(const struct recent *recent)
{
    return 1 + recent_node_count(recent);
}

int32_t overview_node_of_row(const struct recent *recent, size_t row)
{
    return row && row < overview_row_count(recent) ? recent->host.topology->nodes[row].id
                                                   : ANY_NODE;
}

/* A row's number is its node's index. */
static int node_of(size_t row)
{
    return row ? (int)row : FIGURES_ALL;
}

static void figures_of_row(struct sampler_figures *figures, const struct recent *recent, size_t row)
{
    if (recent->sampler)
        sampler_figures_of(figures, recent->sampler, node_of(row));
    else
        *figures = (struct sampler_figures){.kernel_share = NAN};
}

static const struct table node_columns = {COLUMNS({"node", -4}, {"samples/s", 9}, {"GHz", 4}), " ",
                                          .end = ""};
static const struct table kernel_column = {COLUMNS({"kernel", 7}), " ", .end = ""};
static const struct table memory_columns = {
    COLUMNS({"DRAM/s", 7}, {"cycles", 6}, {"remote", 6}, {"HITM/s", 7}), " ", .end = " "};

/* With a NULL `row`, its heading. */
static void add_matrix_row(struct buffer *line, const struct recent *recent, const size_t *row)
{
    size_t nodes = recent_node_count(recent);
    const struct table column = {COLUMNS({"", nodes > 4 ? 3 : 6}), " ", .end = ""};
    double loads =
        row ? numa_figures_of(recent->sampler, node_of(*row), FIGURES_ALL, FIGURES_ALL).loads : 1;
    char text[24];

    for (size_t node = 1; loads > 0 && node <= nodes; node++) {
        if (row)
            snprintf(
                text, sizeof(text), "%.0f%%",
                100 *
                    numa_figures_of(recent->sampler, node_of(*row), (int)node, FIGURES_ALL).loads /
                    loads);
        else
            snprintf(text, sizeof(text), nodes > 4 ? "m%-2d" : "mem %d",
                     overview_node_of_row(recent, node));
        TABLE_ROW(line, &column, text);
    }
}

static void add_node(struct buffer *line, const struct recent *recent, size_t row)
{
    int32_t node = overview_node_of_row(recent, row);
    double seconds = (double)recent->sum.duration_ns / NS_PER_SECOND;
    double hertz = reading_figures_of(&recent->sum.readings, &frequency_readings, NULL, node).value;
    char id[ID_WORD_SIZE], gigahertz[24] = "-";
    struct sampler_figures figures;

    figures_of_row(&figures, recent, row);
    if (hertz > 0)
        snprintf(gigahertz, sizeof(gigahertz), "%.1f", hertz / 1e9);
    TABLE_ROW(line, &node_columns, row ? id_word(node, id) : "all",
              figure_short(ratio_of(figures.samples, seconds)).text, gigahertz);
    if (!has_memory(recent)) {
        TABLE_ROW(line, &kernel_column, figure_percent(figures.kernel_share).text);
        return;
    }
    TABLE_ROW(line, &memory_columns, figure_short(ratio_of(figures.dram_loads, seconds)).text,
              figure_count(figures.dram_latency_cycles).text,
              figure_percent(figures.remote_dram_share).text,
              figure_short(ratio_of(figures.hitm_loads, seconds)).text);
    add_matrix_row(line, recent, &row);
}

static void draw_sources(const struct recent *recent, size_t row)
{
    struct sampler_figures figures;
    struct buffer line = {0};

    figures_of_row(&figures, recent, row);
    buffer_add_text(&line, " Cycles   ");
    for (unsigned i = 1; i <= SOURCE_COUNT; i++) {
        double mean = figures.by_op[OP_LOAD].sources[i % SOURCE_COUNT].latency.mean;

        if (!isnan(mean))
            buffer_printf(&line, " %s=%s", source_words.names[i % SOURCE_COUNT],
                          figure_count(mean).text);
    }
    screen_add_wrapped(STYLE_PLAIN, buffer_text(&line));
    buffer_free(&line);
}

static void draw_trend(const struct recent *recent, size_t row)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double lowest = NAN, highest = NAN;
    struct buffer line = {0};

    for (size_t age = 0; age < recent->window_count; age++) {
        lowest = fmin(lowest, recent->latency_cycles[age][row]);
        highest = fmax(highest, recent->latency_cycles[age][row]);
    }
    buffer_add_text(&line, " DRAM      ");
    for (size_t age = recent->window_count; age--;) {
        double cycles = recent->latency_cycles[age][row];

        buffer_add_text(&line, cycles > 0 ? blocks[lround(7 * cycles / highest)] : " ");
    }
    buffer_printf(&line, "  %s to %s cycles, by window", figure_count(lowest).text,
                  figure_count(highest).text);
    screen_add_line(STYLE_PLAIN, buffer_text(&line));
    buffer_free(&line);
}

static void draw_bandwidth(const struct recent *recent)
{
    double dram =
        reading_figures_of(&recent->sum.readings, &dram_readings, NULL, ANY_PLACE).per_second;
    double links =
        reading_figures_of(&recent->sum.readings, &link_readings, NULL, ANY_PLACE).per_second;
    struct sampler_figures all;
    struct buffer line = {0};

    figures_of_row(&all, recent, 0);
    buffer_add_text(&line, " Bandwidth ");
    if (!isnan(dram))
        buffer_printf(&line, "DRAM %.2f GB/s  ", dram / 1e9);
    if (!isnan(links))
        buffer_printf(&line, "links %.2f GB/s", links / 1e9);
    if (isnan(dram) && isnan(links))
        buffer_add_text(&line, "not measured");
    if (all.lost > 0)
        buffer_printf(&line, "   %s of the samples were lost", figure_percent(all.lost_share).text);
    screen_add_line(all.lost > 0 ? STYLE_WARNING : STYLE_PLAIN, buffer_text(&line));
    buffer_free(&line);
}

void overview_draw_nodes(const struct recent *recent, size_t chosen)
{
    const struct table *further = has_memory(recent) ? &memory_columns : &kernel_column;
    size_t room = (size_t)fmax(3, screen_lines_left() - LINES_BELOW_NODES);
    struct buffer line = {0};

    table_add_headings(&line, &node_columns, node_columns.column_count);
    table_add_headings(&line, further, further->column_count);
    if (has_memory(recent))
        add_matrix_row(&line, recent, NULL);
    flush_line(STYLE_HEADING, &line);

    for (size_t row = chosen < room ? 0 : chosen + 1 - room;
         row < overview_row_count(recent) && room--; row++) {
        add_node(&line, recent, row);
        flush_line(row == chosen ? STYLE_CHOSEN : STYLE_PLAIN, &line);
    }
    flush_line(STYLE_PLAIN, &line);
    if (has_memory(recent)) {
        draw_sources(recent, chosen);
        draw_trend(recent, chosen);
    }
    draw_bandwidth(recent);
    flush_line(STYLE_PLAIN, &line);
    buffer_free(&line);
}
