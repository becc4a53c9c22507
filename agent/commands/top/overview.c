#include "agent/commands/top/overview.h"

#include <math.h>

#include "agent/analysis/ranking.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/commands/top/screen.h"
#include "agent/model/labels.h"

#define SPAN_NS (5 * NS_PER_SECOND)
#define TREND_POINTS 30
#define LINES_BELOW_NODES 11
#define SHARE(part, whole) (figure_percent(summary_ratio(part, whole)).text)
#define MEAN(part, whole) (figure_count(summary_ratio(part, whole)).text)

static void flush_line(enum style style, struct buffer *line)
{
    screen_add_line(style, buffer_text(line));
    line->size = 0;
}

static void draw_health(const json_t *status, bool has_memory)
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
    if (ibs && (!has_memory || strcmp(json_text_at(ibs, "state"), "paused") == 0)) {
        buffer_printf(&line, " Memory is not being sampled: %s", json_text_at(ibs, "cause"));
        screen_add_wrapped(STYLE_WARNING, buffer_text(&line));
        line.size = 0;
        buffer_printf(&line, " Fix: %s", json_text_at(ibs, "fix"));
        if (*json_text_at(ibs, "fix"))
            screen_add_wrapped(STYLE_WARNING, buffer_text(&line));
    }
    buffer_free(&line);
}

void overview_draw_heading(const struct recent *recent, const json_t *status, const char *trouble)
{
    const Ibs__V1__Host *host = recent_host(recent);
    struct buffer line = {0};
    struct recent_sums sums;

    recent_sum(&sums, recent, 0, 0);
    buffer_printf(&line, " ibs_exporter top%s",
                  host && host->replay ? " · REPLAY of a recording" : "");
    if (host)
        buffer_printf(&line, " · %s · %s · %zu node%s", host->name,
                      strcmp(host->microarch, "unknown") == 0 ? host->vendor : host->microarch,
                      host->n_nodes, host->n_nodes == 1 ? "" : "s");
    flush_line(STYLE_BAR, &line);
    buffer_printf(&line, " %s", *trouble ? trouble : "Waiting for the first window");
    if (*trouble || !recent_window(recent, 0))
        screen_add_wrapped(STYLE_WARNING, buffer_text(&line));
    else
        draw_health(status, sums.has_memory);
    screen_add_line(STYLE_PLAIN, "");
    buffer_free(&line);
}

static size_t node_count(const Ibs__V1__Host *host)
{
    return !host ? 0 : host->n_nodes < RECENT_MAX_NODES ? host->n_nodes : RECENT_MAX_NODES;
}

size_t overview_row_count(const struct recent *recent)
{
    return 1 + node_count(recent_host(recent));
}

int32_t overview_node_of_row(const struct recent *recent, size_t row)
{
    return row && row < overview_row_count(recent) ? recent_host(recent)->nodes[row - 1]->id
                                                   : ANY_NODE;
}

static double of_dram(const double *by_source)
{
    return by_source[SOURCE_LOCAL_DRAM] + by_source[SOURCE_REMOTE_DRAM];
}

static void add_node(struct buffer *line, const struct recent_sums *sums,
                     const struct node_sums *node, size_t columns)
{
    double from_memory = 0;

    buffer_printf(line, " %9s", figure_short(summary_ratio(node->samples, sums->seconds)).text);
    if (node->hertz > 0)
        buffer_printf(line, " %4.1f", node->hertz / 1e9);
    else
        buffer_printf(line, " %4s", "-");
    if (!sums->has_memory) {
        buffer_printf(line, " %7s", SHARE(node->kernel, node->events));
        return;
    }
    buffer_printf(
        line, " %7s %6s %6s %7s ",
        figure_short(summary_ratio(of_dram(node->loads), sums->seconds)).text,
        MEAN(of_dram(node->cycles), of_dram(node->timed)),
        SHARE(node->loads[SOURCE_REMOTE_DRAM], of_dram(node->loads)),
        figure_short(sums->has_hitm ? summary_ratio(node->hitm, sums->seconds) : NAN).text);
    for (size_t i = 0; i <= RECENT_MAX_NODES; i++)
        from_memory += node->from_node[i];
    for (size_t i = 0; i < columns; i++)
        if (from_memory > 0)
            buffer_printf(line, " %*.0f%%", columns > 4 ? 2 : 5,
                          100 * node->from_node[i] / from_memory);
}

static void draw_sources(const struct node_sums *node)
{
    struct buffer line = {0};

    buffer_add_text(&line, " Cycles   ");
    for (unsigned source = 1; source <= SOURCE_COUNT; source++)
        if (node->timed[source % SOURCE_COUNT] > 0)
            buffer_printf(
                &line, " %s=%s", source_words.names[source % SOURCE_COUNT],
                MEAN(node->cycles[source % SOURCE_COUNT], node->timed[source % SOURCE_COUNT]));
    screen_add_wrapped(STYLE_PLAIN, buffer_text(&line));
    buffer_free(&line);
}

static void draw_trend(const struct recent *recent, size_t row)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double cycles[TREND_POINTS], lowest = NAN, highest = NAN;
    struct buffer line = {0};
    struct recent_sums sums;
    size_t count = 0;

    for (; count < TREND_POINTS && recent_window(recent, count); count++) {
        const struct node_sums *node = row ? &sums.nodes[row - 1] : &sums.all;

        recent_sum(&sums, recent, count, 0);
        cycles[count] = summary_ratio(of_dram(node->cycles), of_dram(node->timed));
        lowest = fmin(lowest, cycles[count]);
        highest = fmax(highest, cycles[count]);
    }
    buffer_add_text(&line, " DRAM      ");
    while (count--)
        buffer_add_text(&line,
                        cycles[count] > 0 ? blocks[lround(7 * cycles[count] / highest)] : " ");
    buffer_printf(&line, "  %s to %s cycles, by window", figure_count(lowest).text,
                  figure_count(highest).text);
    screen_add_line(STYLE_PLAIN, buffer_text(&line));
    buffer_free(&line);
}

static void draw_bandwidth(const struct recent_sums *sums)
{
    struct buffer line = {0};

    buffer_add_text(&line, " Bandwidth ");
    if (!isnan(sums->dram_bytes))
        buffer_printf(&line, "DRAM %.2f GB/s  ", sums->dram_bytes / sums->counted_seconds / 1e9);
    if (!isnan(sums->link_bytes))
        buffer_printf(&line, "links %.2f GB/s", sums->link_bytes / sums->counted_seconds / 1e9);
    if (isnan(sums->dram_bytes) && isnan(sums->link_bytes))
        buffer_add_text(&line, "not measured");
    if (sums->all.lost > 0)
        buffer_printf(&line, "   %s of the samples were lost",
                      SHARE(sums->all.lost, sums->all.lost + sums->all.samples));
    screen_add_line(sums->all.lost > 0 ? STYLE_WARNING : STYLE_PLAIN, buffer_text(&line));
    buffer_free(&line);
}

void overview_draw_nodes(const struct recent *recent, size_t chosen)
{
    const Ibs__V1__Host *host = recent_host(recent);
    size_t nodes = node_count(host),
           room = (size_t)fmax(3, screen_lines_left() - LINES_BELOW_NODES);
    struct buffer line = {0};
    struct recent_sums sums;

    recent_sum(&sums, recent, 0, SPAN_NS);
    buffer_printf(&line, " node samples/s  GHz %s",
                  sums.has_memory ? " DRAM/s cycles remote  HITM/s " : " kernel");
    for (size_t i = 0; sums.has_memory && i < nodes; i++)
        buffer_printf(&line, nodes > 4 ? " m%-2d" : "  mem %d", host->nodes[i]->id);
    flush_line(STYLE_HEADING, &line);
    for (size_t row = chosen < room ? 0 : chosen + 1 - room; row <= nodes && room--; row++) {
        char id[ID_WORD_SIZE];

        buffer_printf(&line, " %-4s", row ? id_word(host->nodes[row - 1]->id, id) : "all");
        add_node(&line, &sums, row ? &sums.nodes[row - 1] : &sums.all, nodes);
        flush_line(row == chosen ? STYLE_CHOSEN : STYLE_PLAIN, &line);
    }
    flush_line(STYLE_PLAIN, &line);
    if (sums.has_memory) {
        draw_sources(chosen ? &sums.nodes[chosen - 1] : &sums.all);
        draw_trend(recent, chosen);
    }
    draw_bandwidth(&sums);
    flush_line(STYLE_PLAIN, &line);
    buffer_free(&line);
}
