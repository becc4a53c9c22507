#include "agent/render/diff_text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "agent/analysis/load_estimates.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/base/table.h"
#include "agent/base/text.h"
#include "agent/render/provenance.h"
#include "agent/render/ranking_text.h"

static const char *const figure_titles[LOAD_FIGURE_COUNT] = {
    [LOAD_CYCLES_PER_KOP] = "load cycles for each 1,000 ops",
    [DRAM_LATENCY_CYCLES] = "cycles for each DRAM load",
    [REMOTE_DRAM_SHARE] = "DRAM loads that another node served",
    [HITM_SHARE] = "loads of a line that another core had modified",
    [DTLB_MISS_SHARE] = "memory accesses that needed a page walk"};

static struct figure amount(double number, bool is_share)
{
    struct figure figure = is_share ? figure_percent(number) : figure_count(number);

    if (!is_share && number < 100)
        snprintf(figure.text, sizeof(figure.text), "%.1f", number);
    return figure;
}

static void add_columns(const json_t *change, bool is_share, struct buffer *out)
{
    const struct table table = {
        COLUMNS({"before", 9}, {"after", 9}, {"change", 9}, {"+/-", 8}, {"", -1}), .end = " "};
    double before = json_number_at(change, "before"), after = json_number_at(change, "after");
    char difference[sizeof(struct figure) + 1];

    snprintf(difference, sizeof(difference), "%s%s",
             after > before   ? "+"
             : after < before ? "-"
                              : "",
             amount(fabs(after - before), is_share).text);
    if (change)
        TABLE_ROW(out, &table, amount(before, is_share).text, amount(after, is_share).text,
                  difference, amount(json_number_at(change, "margin"), is_share).text,
                  json_is_true(json_object_get(change, "changed")) ? "*" : " ");
    else
        table_add_headings(out, &table, table.column_count);
}

static void add_side(const char *title, const json_t *side, struct buffer *out)
{
    buffer_printf(out, "%-10s", title);
    if (*json_text_at(side, "source"))
        buffer_printf(out, "%s%s", json_text_at(side, "source"),
                      json_object_get(side, "start") || json_object_get(side, "group") ? ", " : "");
    if (json_object_get(side, "group"))
        buffer_printf(out, "%s%s", json_text_at(side, "group"),
                      json_object_get(side, "start") ? " on " : "");
    if (json_object_get(side, "start"))
        provenance_write_heading(side, out);
    else
        buffer_add_text(out, "\n");
}

static void add_figures(const json_t *diff, struct buffer *out)
{
    bool has_any = false;

    for (size_t i = 0; i < LOAD_FIGURE_COUNT; i++) {
        const json_t *figure =
            json_object_get(json_object_get(diff, "figures"), load_figure_names[i]);

        if (isnan(json_number_at(figure, "before")) && isnan(json_number_at(figure, "after")))
            continue;
        if (!has_any) {
            buffer_printf(out, "\n== %s ==\n", json_text_at(diff, "sampler"));
            add_columns(NULL, false, out);
            buffer_add_text(out, "\n");
        }
        has_any = true;
        add_columns(figure, i >= REMOTE_DRAM_SHARE, out);
        buffer_printf(out, "%s\n", figure_titles[i]);
    }
    if (!has_any)
        buffer_printf(
            out, "\n%s does not sample memory, so there are no figures of loads to compare.%s\n",
            json_text_at(diff, "sampler"),
            *json_text_at(diff, "by") ? "" : " With --by, its shares are compared.");
}

static void add_rows(const json_t *diff, struct buffer *out)
{
    const json_t *row;
    double shown_changes = 0;
    size_t i;

    buffer_printf(out, "\n== %s, by %s ==\n",
                  strcmp(json_text_at(diff, "weight"), "events") == 0
                      ? "events in each 1,000"
                      : figure_titles[LOAD_CYCLES_PER_KOP],
                  json_text_at(diff, "by"));
    add_columns(NULL, false, out);
    buffer_printf(out, "%s\n", json_text_at(diff, "by"));
    json_array_foreach (json_object_get(diff, "rows"), i, row) {
        shown_changes += json_is_true(json_object_get(row, "changed"));
        add_columns(row, false, out);
        ranking_add_name(row, out);
        buffer_add_text(out, "\n");
        for (size_t j = 1; j < json_array_size(json_object_get(row, "stack")); j++)
            buffer_printf(out, "%43scalled by %s\n", "",
                          json_string_value(json_array_get(json_object_get(row, "stack"), j)));
    }
    if (json_number_at(diff, "changed_rows") > shown_changes)
        buffer_printf(out, "%.0f more rows changed, by less. Raise --limit to see them.\n",
                      json_number_at(diff, "changed_rows") - shown_changes);
}

static void add_conclusion(const json_t *diff, struct buffer *out)
{
    double visible = json_number_at(diff, "smallest_visible_change");

    buffer_add_text(out, "\n");
    if (json_is_true(json_object_get(diff, "changed")))
        buffer_add_text(out, "*: it changed by more than chance explains.\n");
    else if (isnan(visible))
        buffer_add_text(out,
                        "No change was found, but there may be too few samples to find one.\n");
    else
        buffer_printf(
            out, "No change was found. One of %s in the load cycles for each op would have been.\n",
            figure_percent(visible).text);
    text_add_paragraph(
        out, "",
        json_is_true(json_object_get(diff, "margins_count_spread"))
            ? "+/-: half of a 95% interval, from the sampling error and from how much each side "
              "varies over its time."
            : "+/-: half of a 95% interval, from the sampling error alone. With five minutes on "
              "each side, it also counts how much the work varies by itself.");
}

void diff_write_text(const json_t *diff, struct buffer *out)
{
    add_side("Baseline:", json_object_get(diff, "baseline"), out);
    add_side("Compared:", diff, out);
    add_figures(diff, out);
    if (*json_text_at(diff, "by"))
        add_rows(diff, out);
    add_conclusion(diff, out);
    provenance_write_warnings(diff, "", out);
}
