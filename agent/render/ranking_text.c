#include <math.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/render/provenance.h"
#include "agent/render/ranking_text.h"

#define SHOWN_ACCESSES 6
#define INDENT "         "

void ranking_add_columns(const json_t *top, const json_t *row, struct buffer *out)
{
    bool is_in_cycles = strcmp(json_text_at(top, "weight"), "load_cycles") == 0;
    const struct table table = {
        COLUMNS({"share", 6}, {"samples", 8}, {"mean", 6}, {"DRAM", 6}, {"remote", 6}, {"HITM", 6}),
        .end = " "};
    const struct figure figures[] = {figure_percent(json_number_at(row, "selection_share")),
                                     figure_count(json_number_at(row, "samples")),
                                     figure_count(json_number_at(row, "mean_cycles")),
                                     figure_percent(json_number_at(row, "dram_share")),
                                     figure_percent(json_number_at(row, "remote_dram_share")),
                                     figure_percent(json_number_at(row, "hitm_share"))};
    size_t count = is_in_cycles ? ARRAY_LENGTH(figures) : 2;
    const char *cells[ARRAY_LENGTH(figures)];

    for (size_t i = 0; i < count; i++)
        cells[i] = row ? figures[i].text : table.columns[i].heading;
    table_add_row(out, &table, cells, count);
}

static const char *verdict_of(const json_t *line)
{
    const char *sharing = json_text_at(line, "sharing");

    if (strcmp(sharing, "false") == 0)
        return "false sharing";
    if (strcmp(sharing, "true") == 0)
        return "true sharing";
    return strcmp(sharing, "mixed") == 0 ? "false and true sharing" : "too few writes to judge";
}

static void add_data(const json_t *row, struct buffer *out)
{
    const char *data = json_text_at(row, "data"), *mapping = json_text_at(row, "mapping");

    if (json_object_get(row, "symbol")) {
        if (*mapping)
            buffer_printf(out, "%s  ", data);
    } else if (*mapping && strcmp(data, mapping) != 0) {
        buffer_printf(out, "%s in %s  ", data, figure_last_part(mapping));
    } else {
        buffer_printf(out, "%s  ", data);
    }
}

static void add_code(const json_t *row, struct buffer *out)
{
    const char *inlined = json_string_value(json_array_get(json_object_get(row, "inlined"), 0));

    if (json_object_get(row, "source_file"))
        buffer_printf(out, "%s:%.0f  ", figure_last_part(json_text_at(row, "source_file")),
                      json_number_at(row, "source_line"));
    if (inlined)
        buffer_printf(out, "%s, inlined in ", inlined);
    buffer_add_text(out, json_text_at(row, "symbol"));
    if (json_object_get(row, "object"))
        buffer_printf(out, " in %s", figure_last_part(json_text_at(row, "object")));
    buffer_add_text(out, "  ");
}

void ranking_add_name(const json_t *row, struct buffer *out)
{
    const char *group = json_text_at(row, *json_text_at(row, "name") ? "name" : "cgroup");
    const char *address =
        json_text_at(row, *json_text_at(row, "address") ? "address" : "physical_address");

    if (json_object_get(row, "accesses"))
        buffer_printf(out, "line%s%s: %s", *address ? " " : "", address, verdict_of(row));
    if (json_object_get(row, "data"))
        add_data(row, out);
    if (json_object_get(row, "symbol"))
        add_code(row, out);
    if (json_object_get(row, "pid"))
        buffer_printf(out, "%s (%.0f)  ", json_text_at(row, "process"), json_number_at(row, "pid"));
    else if (json_object_get(row, "process"))
        buffer_printf(out, "(%s)  ", json_text_at(row, "process"));
    if (!json_object_get(row, "cgroup") && !json_object_get(row, "accesses"))
        buffer_add_text(out, json_text_at(row, "host"));
    else if (json_object_get(row, "host"))
        buffer_printf(out, "%son %s  ", json_object_get(row, "accesses") ? " " : "",
                      json_text_at(row, "host"));
    if (strcmp(group, GROUP_LABEL_UNKNOWN) != 0 ||
        !(json_object_get(row, "symbol") || json_object_get(row, "process") ||
          json_object_get(row, "data")))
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

static bool is_write(const json_t *access)
{
    return strcmp(json_text_at(access, "access"), "write") == 0;
}

/* The heaviest, with room kept for writers and for readers, since either may be rare. */
static void add_accesses(const json_t *accesses, struct buffer *out)
{
    size_t counts[2] = {0}, shown[2] = {0}, i;
    const json_t *access;

    json_array_foreach (accesses, i, access)
        counts[is_write(access)]++;
    json_array_foreach (accesses, i, access) {
        size_t others = counts[!is_write(access)];

        if (shown[is_write(access)] + (others < SHOWN_ACCESSES / 2 ? others : SHOWN_ACCESSES / 2) >=
            SHOWN_ACCESSES)
            continue;
        shown[is_write(access)]++;
        buffer_add_text(out, INDENT);
        ranking_add_access(access, out);
        buffer_add_text(out, "\n");
    }
    if (json_array_size(accesses) > shown[0] + shown[1])
        buffer_printf(out, INDENT "and %zu more, which --format=json lists\n",
                      json_array_size(accesses) - shown[0] - shown[1]);
}

static void add_legend(const json_t *top, struct buffer *out)
{
    double selected =
        ratio_of(json_number_at(top, "selection_total"), json_number_at(top, "total"));
    bool is_in_cycles = strcmp(json_text_at(top, "weight"), "load_cycles") == 0;
    const char *weight = is_in_cycles ? "cycles that loads waited" : "sampled events";

    if (selected < 1 - 1e-9)
        buffer_printf(out, "\nshare: of the %s in the selection, which has %s of all.\n", weight,
                      figure_percent(selected).text);
    else
        buffer_printf(out, "\nshare: of all %s.\n", weight);
    if (is_in_cycles)
        buffer_add_text(
            out, "mean: cycles for each timed load. DRAM: of those loads, the share that memory "
                 "served.\n"
                 "remote: of the DRAM loads, the share that another node served.\n"
                 "HITM: the share of loads that found the line modified in another cache.\n");
}

void ranking_write_text(const json_t *top, struct buffer *out)
{
    const json_t *rows = json_object_get(top, "rows"), *row;
    double error = 0;
    size_t i;

    provenance_write_heading(top, out);
    if (!json_array_size(rows)) {
        buffer_printf(out, "There is no %s to rank.\n", json_text_at(top, "by"));
        provenance_write_warnings(top, "", out);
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
        add_accesses(json_object_get(row, "accesses"), out);
        for (size_t j = 1; j < json_array_size(json_object_get(row, "stack")); j++)
            buffer_printf(out, INDENT "called by %s\n",
                          json_string_value(json_array_get(json_object_get(row, "stack"), j)));
    }
    add_legend(top, out);
    if (json_array_size(json_object_get(top, "warnings")))
        buffer_add_text(out, "\n");
    provenance_write_warnings(top, "", out);
    if (error > 0)
        buffer_printf(out, "\nThe table was full: a share may be up to %s higher.\n",
                      figure_percent(error / json_number_at(top, "selection_total")).text);
}
