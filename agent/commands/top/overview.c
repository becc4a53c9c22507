#include "agent/commands/top/overview.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/clock.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/commands/top/screen.h"
#include "agent/model/selection.h"
#include "agent/render/explain_text.h"

#define LINES_BELOW_NODES 11
#define TREND_MINUTES 40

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
            (strcmp(state, "running") != 0 || !strstr("topology placement symbols storage", name)))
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

static bool has_memory(const struct overview *overview)
{
    return json_is_true(json_object_get(overview->figures, "samples_memory"));
}

static void draw_first_finding(const struct overview *overview, struct buffer *line)
{
    const json_t *first = json_array_get(json_object_get(overview->findings, "findings"), 0);
    double count = json_number_at(overview->findings, "finding_count");

    if (first)
        buffer_printf(line, " %.0f finding%s (f): %s", count, count > 1 ? "s" : "",
                      json_text_at(first, "summary"));
    flush_line(STYLE_WARNING, line);
}

void overview_draw_heading(const struct overview *overview)
{
    const json_t *machine = json_object_get(overview->figures, "machine");
    const char *problem =
        *overview->trouble ? overview->trouble : json_text_at(overview->status, "problem");
    struct buffer line = {0};

    buffer_printf(&line, " ibs_exporter top%s",
                  json_is_true(json_object_get(overview->status, "replay")) ? " · REPLAY"
                  : overview->samples_itself ? " (no agent; sampling by itself)"
                                             : "");
    if (machine)
        buffer_printf(&line, " · %s",
                      json_text_at(json_object_get(overview->status, "host"), "name"));
    if (machine && !overview->minute_ns)
        buffer_printf(
            &line, " · %s · now",
            json_text_at(machine, strcmp(json_text_at(machine, "microarch"), "unknown") == 0
                                      ? "vendor"
                                      : "microarch"));
    if (overview->minute_ns)
        buffer_printf(&line, " · %s",
                      clock_span(overview->minute_ns, overview->minute_ns + NS_PER_MINUTE).text);
    flush_line(STYLE_BAR, &line);
    buffer_printf(&line, " %s", *problem ? problem : "Waiting for the agent");
    if (*problem || !overview->status)
        screen_add_wrapped(STYLE_WARNING, buffer_text(&line));
    else
        draw_health(overview->status, has_memory(overview) || overview->minute_ns ||
                                          !(json_number_at(overview->status, "sequence") > 0));
    line.size = 0;
    draw_first_finding(overview, &line);
    buffer_free(&line);
}

size_t overview_row_count(const struct overview *overview)
{
    return 1 + json_array_size(json_object_get(overview->figures, "nodes"));
}

static const json_t *node_of(const struct overview *overview, size_t row)
{
    return row ? json_array_get(json_object_get(overview->figures, "nodes"), row - 1)
               : json_object_get(overview->figures, "all");
}

int32_t overview_node_of_row(const struct overview *overview, size_t row)
{
    const char *word = json_text_at(node_of(overview, row), "cpu_node");

    return *word >= '0' && *word <= '9' ? (int32_t)strtol(word, NULL, 10) : ANY_NODE;
}

static const struct table node_columns = {COLUMNS({"node", -4}, {"samples/s", 9}, {"GHz", 4}), " ",
                                          .end = ""};
static const struct table kernel_column = {COLUMNS({"kernel", 7}), " ", .end = ""};
static const struct table memory_columns = {
    COLUMNS({"DRAM/s", 7}, {"cycles", 6}, {"remote", 6}, {"HITM/s", 7}), " ", .end = " "};

static void add_matrix_row(struct buffer *line, const json_t *node, bool is_heading)
{
    const json_t *memory = json_object_get(node, "memory"), *pair;
    bool is_dense = json_array_size(memory) > 4;
    const struct table column = {COLUMNS({"", is_dense ? 3 : 6}), " ", .end = ""};
    char text[32];
    size_t i;

    json_array_foreach (memory, i, pair) {
        const char *id = json_text_at(pair, "mem_node");

        if (is_heading)
            snprintf(text, sizeof(text), is_dense ? "m%-2s" : "mem %s",
                     strcmp(id, "unknown") == 0 ? "?" : id);
        else
            snprintf(text, sizeof(text), "%.0f%%", 100 * json_number_at(pair, "share"));
        TABLE_ROW(line, &column, text);
    }
}

static void add_node(struct buffer *line, const struct overview *overview, const json_t *node)
{
    const char *id = json_text_at(node, "cpu_node");
    char gigahertz[24] = "-";

    if (json_number_at(node, "hertz") > 0)
        snprintf(gigahertz, sizeof(gigahertz), "%.1f", json_number_at(node, "hertz") / 1e9);
    TABLE_ROW(line, &node_columns, strcmp(id, "unknown") == 0 ? "?" : id,
              figure_short(json_number_at(node, "samples_per_second")).text, gigahertz);
    if (!has_memory(overview)) {
        TABLE_ROW(line, &kernel_column, figure_percent(json_number_at(node, "kernel_share")).text);
        return;
    }
    TABLE_ROW(line, &memory_columns,
              figure_short(json_number_at(node, "dram_loads_per_second")).text,
              figure_count(json_number_at(node, "dram_latency_cycles")).text,
              figure_percent(json_number_at(node, "remote_dram_share")).text,
              figure_short(json_number_at(node, "hitm_loads_per_second")).text);
    add_matrix_row(line, node, false);
}

static void draw_sources(const json_t *node, struct buffer *line)
{
    const json_t *source;
    size_t i;

    buffer_add_text(line, " Cycles   ");
    json_array_foreach (json_object_get(node, "sources"), i, source)
        if (!isnan(json_number_at(source, "mean_cycles")))
            buffer_printf(line, " %s=%s", json_text_at(source, "source"),
                          figure_count(json_number_at(source, "mean_cycles")).text);
    screen_add_wrapped(STYLE_PLAIN, buffer_text(line));
    line->size = 0;
}

/* A place for each minute, the one that is shown last. */
static void draw_trend(const struct overview *overview, struct buffer *line)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double cycles[TREND_MINUTES] = {0}, lowest = NAN, highest = NAN;
    int64_t last_ns = overview->minute_ns, start_ns;
    const json_t *point;
    size_t i;

    if (!last_ns && !clock_parse(json_text_at(overview->timeline, "newest"), &last_ns))
        return;
    json_array_foreach (json_object_get(overview->timeline, "points"), i, point) {
        int64_t age = clock_parse(json_text_at(point, "start"), &start_ns)
                          ? last_ns / NS_PER_MINUTE - start_ns / NS_PER_MINUTE
                          : -1;

        if (age < 0 || age >= TREND_MINUTES)
            continue;
        cycles[age] = json_number_at(point, "dram_latency_cycles");
        lowest = fmin(lowest, cycles[age]);
        highest = fmax(highest, cycles[age]);
    }
    buffer_add_text(line, " DRAM      ");
    for (size_t age = TREND_MINUTES; age--;)
        buffer_add_text(line, cycles[age] > 0 ? blocks[lround(7 * cycles[age] / highest)] : "·");
    buffer_printf(line, " %s to %s, by minute", figure_count(lowest).text,
                  figure_count(highest).text);
    flush_line(STYLE_PLAIN, line);
}

static void draw_bandwidth(const struct overview *overview, struct buffer *line)
{
    double lost = json_number_at(node_of(overview, 0), "lost_share");
    const json_t *reading;
    bool has_any = false;
    size_t i;

    buffer_add_text(line, " Bandwidth ");
    json_array_foreach (json_object_get(overview->figures, "readings"), i, reading) {
        const char *family = json_text_at(reading, "family");

        if (!strstr(family, "_bytes_"))
            continue;
        buffer_printf(line, "%s %s %.2f GB/s  ", strstr(family, "dram") ? "DRAM" : "links",
                      json_text_at(reading, "name"), json_number_at(reading, "per_second") / 1e9);
        has_any = true;
    }
    if (!has_any)
        buffer_add_text(line, "not measured");
    if (lost > 0)
        buffer_printf(line, "   %s of the samples were lost", figure_percent(lost).text);
    flush_line(lost > 0 ? STYLE_WARNING : STYLE_PLAIN, line);
}

void overview_draw_nodes(const struct overview *overview, size_t chosen)
{
    const struct table *further = has_memory(overview) ? &memory_columns : &kernel_column;
    size_t room = (size_t)fmax(3, screen_lines_left() - LINES_BELOW_NODES);
    struct buffer line = {0};

    if (!json_is_object(node_of(overview, 0))) {
        if (overview->minute_ns && overview->figures)
            screen_add_wrapped(STYLE_WARNING, " Nothing is held for this minute.");
        return;
    }
    table_add_headings(&line, &node_columns, node_columns.column_count);
    table_add_headings(&line, further, further->column_count);
    add_matrix_row(&line, node_of(overview, 0), true);
    flush_line(STYLE_HEADING, &line);
    for (size_t row = chosen < room ? 0 : chosen + 1 - room;
         row < overview_row_count(overview) && room--; row++) {
        add_node(&line, overview, node_of(overview, row));
        flush_line(row == chosen ? STYLE_CHOSEN : STYLE_PLAIN, &line);
    }
    flush_line(STYLE_PLAIN, &line);
    if (has_memory(overview)) {
        draw_sources(node_of(overview, chosen), &line);
        draw_trend(overview, &line);
    }
    draw_bandwidth(overview, &line);
    flush_line(STYLE_PLAIN, &line);
    buffer_free(&line);
}

size_t overview_draw_findings(const struct overview *overview, size_t first_line)
{
    struct buffer text = {0};
    size_t count = 0;

    if (overview->findings)
        explain_write_text(overview->findings, &text);
    for (char *rest = text.size && !text.failed ? (char *)buffer_text(&text) : NULL, *line;
         (line = strsep(&rest, "\n")) && rest; count++)
        if (count >= first_line)
            screen_add_wrapped(STYLE_PLAIN, *line ? line : " ");
    buffer_free(&text);
    return count;
}

void overview_free(struct overview *overview)
{
    json_decref(overview->status);
    json_decref(overview->figures);
    json_decref(overview->timeline);
    json_decref(overview->findings);
}
