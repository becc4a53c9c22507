#include <math.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/render/ranking_text.h"

static double loads_from(const json_t *row, const char *source)
{
    return json_number_value(
        json_object_get(json_object_get(json_object_get(row, "sources"), source), "loads"));
}

void ranking_add_columns(const json_t *top, const json_t *row, struct buffer *out)
{
    bool is_in_cycles = strcmp(json_text_at(top, "weight"), "load_cycles") == 0;
    double loads = json_number_at(row, "loads"), remote = loads_from(row, "remote_dram");
    double dram = remote + loads_from(row, "local_dram");

    const struct table table = {
        COLUMNS({"share", 6}, {"samples", 8}, {"mean", 6}, {"DRAM", 6}, {"remote", 6}, {"HITM", 6}),
        .end = " "};
    double loads_with_hitm = loads - json_number_value(json_object_get(row, "loads_without_hitm"));
    const struct figure figures[] = {
        figure_percent(json_number_at(row, "share")),
        figure_count(json_number_at(row, "samples")),
        figure_count(ratio_of(json_number_at(row, "weight"), loads)),
        figure_percent(ratio_of(dram, loads)),
        figure_percent(ratio_of(remote, dram)),
        figure_percent(ratio_of(json_number_at(row, "hitm_loads"), loads_with_hitm))};
    size_t count = is_in_cycles ? ARRAY_LENGTH(figures) : 2;
    const char *cells[ARRAY_LENGTH(figures)];

    for (size_t i = 0; i < count; i++)
        cells[i] = row ? figures[i].text : table.columns[i].heading;
    table_add_row(out, &table, cells, count);
}

void ranking_add_name(const json_t *row, struct buffer *out)
{
    const char *group = json_text_at(row, *json_text_at(row, "name") ? "name" : "cgroup");

    if (json_object_get(row, "accesses"))
        buffer_printf(
            out, "line %s",
            json_text_at(row, *json_text_at(row, "address") ? "address" : "physical_address"));
    if (json_object_get(row, "symbol"))
        buffer_printf(out, "%s in %s  ", json_text_at(row, "symbol"),
                      figure_last_part(json_text_at(row, "object")));
    if (json_object_get(row, "process"))
        buffer_printf(out, "%s (%.0f)  ", json_text_at(row, "process"), json_number_at(row, "pid"));
    if (json_object_get(row, "host"))
        buffer_printf(out, "%son %s  ", json_object_get(row, "accesses") ? " " : "",
                      json_text_at(row, "host"));
    if (strcmp(group, GROUP_LABEL_UNKNOWN) != 0 ||
        !(json_object_get(row, "symbol") || json_object_get(row, "process")))
        buffer_add_text(out, group);
}

void ranking_add_access(const json_t *access, struct buffer *out)
{
    const char *node, *separator = "";
    json_t *ops;

    buffer_printf(out, "%-5s at +%-2.0f %7s samples on node ", json_text_at(access, "access"),
                  json_number_at(access, "offset"),
                  figure_count(json_number_at(access, "samples")).text);
    json_object_foreach (json_object_get(access, "cpu_nodes"), node, ops) {
        buffer_printf(out, "%s%s", separator, node);
        separator = ",";
    }
    buffer_add_text(out, "  ");
    ranking_add_name(access, out);
}

void ranking_write_text(const json_t *top, struct buffer *out)
{
    const json_t *rows = json_object_get(top, "rows"), *row, *access;
    double error = 0;
    size_t i, j;

    if (!json_array_size(rows)) {
        buffer_printf(out, "There is no %s to rank.\n", json_text_at(top, "by"));
        return;
    }
    buffer_printf(out, "== %s: %s by %s ==\n", json_text_at(top, "sampler"),
                  strcmp(json_text_at(top, "weight"), "events") == 0 ? "events" : "load cycles",
                  json_text_at(top, "by"));
    ranking_add_columns(top, NULL, out);
    buffer_printf(out, " %s\n", json_text_at(top, "by"));
    json_array_foreach (rows, i, row) {
        error = fmax(error, json_number_at(row, "error"));
        ranking_add_columns(top, row, out);
        buffer_add_text(out, " ");
        ranking_add_name(row, out);
        buffer_add_text(out, "\n");
        json_array_foreach (json_object_get(row, "accesses"), j, access) {
            buffer_add_text(out, "         ");
            ranking_add_access(access, out);
            buffer_add_text(out, "\n");
        }
    }
    if (error > 0)
        buffer_printf(out, "\nThe table was full: a share may be up to %s higher.\n",
                      figure_percent(error / json_number_at(top, "total")).text);
}
