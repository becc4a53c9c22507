#include "agent/render/diff_json.h"

#include <math.h>

#include "agent/analysis/main_sampler.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"
#include "agent/render/provenance.h"
#include "agent/render/ranking_json.h"

static json_t *add_change(json_t *json, const struct change *change)
{
    json = json_put(json_put(json, "before", json_number(change->before)), "after",
                    json_number(change->after));
    return json_put(json_put(json, "margin", json_number(change->margin)), "changed",
                    json_boolean(change->is_changed));
}

static json_t *add_figures(json_t *answer, const struct diff *diff)
{
    json_t *figures = json_object();

    for (size_t i = 0; i < LOAD_FIGURE_COUNT; i++)
        figures =
            json_put(figures, load_figure_names[i], add_change(json_object(), &diff->figures[i]));
    answer = json_put(answer, "margins_count_spread", json_boolean(diff->counts_spread));
    return json_put(json_put(answer, "smallest_visible_change", json_number(diff->visible_share)),
                    "figures", figures);
}

static const struct sampler_summary *sampler_of(const struct diff *diff,
                                                const struct diff_side *sides, unsigned side)
{
    const char *name = sides[side].query->selection.sampler;

    if (diff->samplers[side])
        return diff->samplers[side];
    return name ? summary_find_sampler(sides[side].summary, name)
                : main_sampler(sides[side].summary);
}

static json_t *side_json(const struct diff *diff, const struct diff_side *sides, unsigned side)
{
    const struct sampler_summary *sampler = sampler_of(diff, sides, side);
    const struct selection *selection = &sides[side].query->selection;
    json_t *json =
        provenance_add(json_pack("{ss?}", "sampler", sampler ? sampler->info.name : NULL),
                       sides[side].summary, sampler, sides[side].query);

    return selection->group || selection->cgroup
               ? json_put(json, "group",
                          json_text(selection->group ? selection->group : selection->cgroup))
               : json;
}

/* Takes over the answer, whose own warnings come first. */
static json_t *add_warnings(json_t *answer, const struct diff *diff, const json_t *baseline)
{
    json_t *warnings = json_incref(json_object_get(answer, "warnings")), *warning;
    size_t i;

    json_array_foreach (json_object_get(baseline, "warnings"), i, warning)
        warnings = json_push(warnings, json_sprintf("Baseline: %s", json_string_value(warning)));
    for (i = 0; i < diff->notes.warning_count; i++)
        warnings = json_push(warnings, json_text(diff->notes.warnings[i]));
    return json_put(answer, "warnings", warnings);
}

static json_t *sides_json(const struct diff *diff, const struct diff_side *sides, bool has_baseline)
{
    json_t *baseline = has_baseline ? side_json(diff, sides, BEFORE) : json_null();
    json_t *answer = add_warnings(side_json(diff, sides, AFTER), diff, baseline);

    return add_figures(json_put(answer, "baseline", baseline), diff);
}

static json_t *row_json(const struct diff_row *row, enum rank_by by)
{
    json_t *json = ranking_names_json((const char *const *)row->names);

    if (by == BY_STACK)
        json = json_put(json, "stack",
                        ranking_stack_json(row->names[KEY_SYMBOL], row->names[KEY_CALLERS]));
    json = json_put(add_change(json, &row->change), "samples_before",
                    json_integer((json_int_t)row->sums[BEFORE].samples));
    return json_put(json, "samples_after", json_integer((json_int_t)row->sums[AFTER].samples));
}

json_t *diff_json(const struct diff *diff, const struct diff_side sides[SIDE_COUNT], bool has_rows)
{
    const struct rank_query *query = sides[AFTER].query;
    const struct sampler_summary *sampler = sampler_of(diff, sides, AFTER);
    json_t *answer = sides_json(diff, sides, true), *rows = json_array();
    size_t changed_rows = 0;
    bool is_changed = false;

    for (size_t i = 0; i < LOAD_FIGURE_COUNT; i++)
        is_changed |= diff->figures[i].is_changed;
    for (size_t i = 0; i < diff->row_count; i++) {
        changed_rows += diff->rows[i]->change.is_changed;
        if (i < query->limit)
            rows = json_push(rows, row_json(diff->rows[i], query->by));
    }
    answer = json_put(answer, "changed", json_boolean(is_changed || changed_rows));
    answer = json_put(answer, "weight",
                      json_string(sampler && !sampler_measures(&sampler->info, MEASURES_LATENCY)
                                      ? "events"
                                      : "load_cycles"));
    answer = json_put(answer, "by", has_rows ? json_string(rank_by_names[query->by]) : json_null());
    return json_put(json_put(answer, "changed_rows", json_integer((json_int_t)changed_rows)),
                    "rows", rows);
}

static void describe_change(const struct change *change, const char *start, const char *end,
                            struct buffer *words)
{
    if (change->is_changed)
        buffer_printf(words, " %s %s %s, %s from %s (+/- %s).", start,
                      figure_count(change->after).text, end,
                      change->after > change->before ? "up" : "down",
                      figure_count(change->before).text, figure_count(ceil(change->margin)).text);
}

static json_t *verdict_words(const struct diff *diff, bool has_baseline)
{
    enum verdict verdict = diff_verdict(diff);
    const struct change *cycles = &diff->figures[LOAD_CYCLES_PER_KOP];
    struct buffer words = {0};

    if (verdict == VERDICT_UNKNOWN && has_baseline && !isnan(cycles->margin)) {
        buffer_printf(&words,
                      "It cannot be told whether memory was slower. Loads waited %s cycles for "
                      "each 1,000 ops, against %s, but that varies too much to be sure (+/- %s). A "
                      "steadier or longer baseline may tell.",
                      figure_count(cycles->after).text, figure_count(cycles->before).text,
                      figure_count(ceil(cycles->margin)).text);
    } else if (verdict == VERDICT_UNKNOWN) {
        buffer_printf(&words, "%s, so there is no verdict on whether memory was slower.",
                      has_baseline ? "The two sides have too few samples that can be compared"
                                   : "There is no earlier time to compare with");
    } else if (verdict == VERDICT_SAME && diff->visible_share >= LARGE_RISE) {
        buffer_printf(&words,
                      "No slowdown against the baseline was found, but only a rise of %.0f%% or "
                      "more in the load cycles for each op would surely show.",
                      100 * diff->visible_share);
    } else if (verdict == VERDICT_SAME) {
        buffer_printf(&words,
                      "Memory was no slower. A rise of %s in the load cycles for each op would "
                      "have been seen.",
                      figure_percent(fmax(diff->visible_share, LEAST_VERDICT_SHARE)).text);
    } else {
        buffer_printf(&words, "Memory was %s.", verdict == VERDICT_WORSE ? "slower" : "faster");
        describe_change(&diff->figures[DRAM_LATENCY_CYCLES], "DRAM loads took", "cycles", &words);
        describe_change(&diff->figures[LOAD_CYCLES_PER_KOP], "Loads waited",
                        "cycles for each 1,000 ops", &words);
    }

    json_t *json = words.failed ? NULL : json_string(buffer_text(&words));

    buffer_free(&words);
    return json;
}

json_t *verdict_json(const struct diff *diff, const struct diff_side sides[SIDE_COUNT],
                     bool has_baseline)
{
    return json_put(json_put(sides_json(diff, sides, has_baseline), "verdict_summary",
                             verdict_words(diff, has_baseline)),
                    "verdict", json_string(verdict_names[diff_verdict(diff)]));
}
