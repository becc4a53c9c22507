#include "agent/analysis/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/analysis/diff_rows.h"
#include "agent/analysis/main_sampler.h"
#include "agent/analysis/sampler_figures.h"

#define LEAST_SLICES 4
/* No row with fewer can pass its test, so leaving it out of the correction only helps the others.
 */
#define LEAST_TESTED_SAMPLES 8

const char *const verdict_names[VERDICT_COUNT] = {[VERDICT_UNKNOWN] = "unknown",
                                                  [VERDICT_SAME] = "same",
                                                  [VERDICT_WORSE] = "worse",
                                                  [VERDICT_BETTER] = "better"};

static const struct sampler_summary *sampler_of(const struct diff_side *side)
{
    const char *name = side->query->selection.sampler;

    return name ? summary_find_sampler(side->summary, name) : main_sampler(side->summary);
}

static bool have_same_units(const struct sampler_summary *a, const struct sampler_summary *b)
{
    return a && b && strcmp(a->info.name, b->info.name) == 0 &&
           sampler_merit(&a->info) == sampler_merit(&b->info);
}

static const char *latency_words(const struct sampler_summary *sampler)
{
    return sampler_measures(&sampler->info, MEASURES_LATENCY) ? "" : " (with no latencies)";
}

/* False if there is no memory. */
static bool choose_samplers(struct diff *diff, const struct diff_side *sides)
{
    const struct sampler_summary *before = sampler_of(&sides[BEFORE]),
                                 *after = sampler_of(&sides[AFTER]);
    const struct sampler_summary *namesake =
        after ? summary_find_sampler(sides[BEFORE].summary, after->info.name) : NULL;

    if (have_same_units(namesake, after) && namesake->time.samples)
        before = namesake;
    diff->samplers[BEFORE] = before;
    diff->samplers[AFTER] = after;
    diff->is_refused = !have_same_units(before, after);
    if (!before || !after)
        return notes_warn(&diff->notes, "%s has no samples to compare.",
                          after ? "The baseline" : "The selection");
    return !diff->is_refused ||
           notes_warn(&diff->notes,
                      "The baseline was sampled with %s%s, and the selection with %s%s. Their "
                      "units differ, so they cannot be compared. Sample both alike, or name one "
                      "that both have with --sampler.",
                      before->info.name, latency_words(before), after->info.name,
                      latency_words(after));
}

static bool has_spread(const struct diff_side *side)
{
    size_t count = 0;

    for (size_t i = 0; side->slices && i < side->slices->count; i++)
        count += side->slices->items[i].sampler_count > 0;
    return count >= LEAST_SLICES && side->summary->duration_ns >= SLICES_FROM_NS;
}

static bool prepare(struct prepared_side *prepared, const struct diff_side *side,
                    const struct diff *diff)
{
    *prepared =
        (struct prepared_side){*side, side->query->selection,
                               .slice_count = diff->counts_spread ? side->slices->count : 0};
    prepared->selection.sampler = diff->samplers[AFTER]->info.name;

    bool is_whole = load_estimates_of(&prepared->whole, side->summary, &prepared->selection);

    for (size_t i = 0; is_whole && i < prepared->slice_count; i++)
        is_whole =
            load_estimates_of(&prepared->slices[i], &side->slices->items[i], &prepared->selection);
    return is_whole;
}

static struct measured measured_of(const struct prepared_side *side, enum load_figure figure)
{
    struct measured measured = {.estimate = side->whole.figures[figure]};

    for (size_t i = 0; i < side->slice_count; i++)
        spread_add(&measured.spread, side->slices[i].figures[figure].part,
                   side->slices[i].figures[figure].whole);
    return measured;
}

static int by_change(const void *left, const void *right)
{
    const struct change *a = &(*(struct diff_row *const *)left)->change,
                        *b = &(*(struct diff_row *const *)right)->change;
    double of_a = fabs(a->after - a->before), of_b = fabs(b->after - b->before);

    return (of_a < of_b) - (of_a > of_b);
}

static bool judge(struct diff *diff, const struct prepared_side *sides)
{
    struct change **tested =
        calloc(LOAD_FIGURE_COUNT + diff->matches.count, sizeof(struct change *));
    size_t count = 0;

    diff->rows = calloc(diff->matches.count + 1, sizeof(struct diff_row *));
    if (!tested || !diff->rows) {
        free(tested);
        return false;
    }
    for (unsigned i = 0; i < LOAD_FIGURE_COUNT; i++) {
        struct measured before = measured_of(&sides[BEFORE], i),
                        after = measured_of(&sides[AFTER], i);

        diff->figures[i] = change_between(&before, &after);
        if (!isnan(diff->figures[i].margin))
            tested[count++] = &diff->figures[i];
    }

    size_t figure_count = count;

    map_foreach (struct diff_row, row, &diff->matches) {
        diff->rows[diff->row_count++] = row;
        if (row->sums[BEFORE].samples + row->sums[AFTER].samples >= LEAST_TESTED_SAMPLES)
            tested[count++] = &row->change;
    }
    qsort(diff->rows, diff->row_count, sizeof(struct diff_row *), by_change);

    struct measured before = measured_of(&sides[BEFORE], LOAD_CYCLES_PER_KOP),
                    after = measured_of(&sides[AFTER], LOAD_CYCLES_PER_KOP);
    double level = SIGNIFICANCE / fmax(1, (double)figure_count) / (count > figure_count ? 2 : 1);
    bool is_whole = changes_judge(tested, count, figure_count);

    diff->visible_share = ratio_of(change_visible_at(&before, &after, level),
                                   diff->figures[LOAD_CYCLES_PER_KOP].before);
    free(tested);
    return is_whole;
}

static bool warn(struct diff *diff, const struct diff_side *sides)
{
    const struct selection *selection = &sides[AFTER].query->selection;
    const struct sampler_info *before = &diff->samplers[BEFORE]->info,
                              *after = &diff->samplers[AFTER]->info;
    const struct host_info *hosts[] = {&sides[BEFORE].summary->host, &sides[AFTER].summary->host};
    bool has_groups = selection->group || selection->cgroup, is_said = true;

    if (sampler_measures(before, MEASURES_OP_DETAIL) != sampler_measures(after, MEASURES_OP_DETAIL))
        is_said &=
            notes_warn(&diff->notes,
                       "Only the %s had IBS's raw registers. Without them prefetches count as "
                       "loads and sources are coarser, so a change may come from that alone.",
                       sampler_measures(before, MEASURES_OP_DETAIL) ? "baseline" : "selection");
    if (hosts[BEFORE]->cpu.family && hosts[AFTER]->cpu.family &&
        !cpu_model_is_alike(&hosts[BEFORE]->cpu, &hosts[AFTER]->cpu))
        is_said &= notes_warn(
            &diff->notes,
            "The two sides ran on different kinds of CPU, whose ops and cycles are not the same.");
    if (selection_picks_processes(selection) || (has_groups && selection->cpu_node != ANY_NODE))
        is_said &= notes_warn(&diff->notes,
                              "Ops are not counted for so narrow a selection, so these figures are "
                              "for each 1,000 ops of %s.",
                              has_groups ? "the whole group" : "all processes");
    if (after->sees_only_loads)
        is_said &= notes_warn(
            &diff->notes,
            "%s sees only loads, so \"1,000 ops\" are 1,000 of the loads that it samples.",
            after->name);
    return is_said;
}

void diff_init(struct diff *diff)
{
    *diff = (struct diff){.visible_share = NAN};
    for (size_t i = 0; i < LOAD_FIGURE_COUNT; i++)
        diff->figures[i] = (struct change){NAN, NAN, NAN, .p_value = 1};
}

bool diff_of(struct diff *diff, const struct diff_side sides[SIDE_COUNT], bool has_rows)
{
    struct prepared_side prepared[SIDE_COUNT];

    diff_init(diff);
    diff->counts_spread = has_spread(&sides[BEFORE]) && has_spread(&sides[AFTER]);
    if (!choose_samplers(diff, sides))
        return false;
    return diff->is_refused || (prepare(&prepared[BEFORE], &sides[BEFORE], diff) &&
                                prepare(&prepared[AFTER], &sides[AFTER], diff) &&
                                (!has_rows || diff_match_rows(diff, prepared)) &&
                                judge(diff, prepared) && warn(diff, sides));
}

void diff_free(struct diff *diff)
{
    map_foreach (struct diff_row, row, &diff->matches)
        for (size_t name = 0; name < KEY_NAME_COUNT; name++)
            free(row->names[name]);
    map_free(&diff->matches);
    free(diff->rows);
    notes_free(&diff->notes);
}

/* Where the two disagree, the cycles decide: they are what the work pays. */
enum verdict diff_verdict(const struct diff *diff)
{
    for (unsigned i = LOAD_CYCLES_PER_KOP; i <= DRAM_LATENCY_CYCLES; i++) {
        const struct change *change = &diff->figures[i];

        if (change->is_changed &&
            fabs(change->after - change->before) >= LEAST_VERDICT_SHARE * change->before)
            return change->after > change->before ? VERDICT_WORSE : VERDICT_BETTER;
    }
    const struct change *cycles = &diff->figures[LOAD_CYCLES_PER_KOP];

    /* "The same" would mislead beside a large rise, or where even a doubling might be missed. */
    return diff->visible_share < 1 && cycles->after < (1 + LARGE_RISE) * cycles->before
               ? VERDICT_SAME
               : VERDICT_UNKNOWN;
}

double diff_certain_rise(const struct diff *diff)
{
    const struct change *change = &diff->figures[LOAD_CYCLES_PER_KOP];

    if (diff_verdict(diff) == VERDICT_UNKNOWN)
        return NAN;
    return ratio_of(change->after - change->before - change->margin, change->before);
}
