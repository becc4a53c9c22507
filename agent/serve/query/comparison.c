#include "agent/serve/query/comparison.h"

#include <math.h>
#include <string.h>

#include "agent/render/diff_json.h"

void gathered_free(struct gathered *side)
{
    summary_free(&side->summary);
    slices_free(&side->slices);
}

static struct diff_side side_of(const struct gathered *side)
{
    return (struct diff_side){&side->summary, &side->slices, &side->question.query};
}

static bool has_something(const struct gathered *side)
{
    return side->is_there && !side->summary.notes.matches_nothing;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_same_host(const struct comparison *comparison)
{
    const struct host_info *before = &comparison->before->summary.host;

    return comparison->is_of_one_source && !before->is_several &&
           strcmp(before->name, comparison->after->summary.host.name) == 0;
}

/* A recording has no span, but its selection has offsets. */
static bool times_overlap(const struct comparison *comparison)
{
    const struct summary *before = &comparison->before->summary,
                         *after = &comparison->after->summary;
    struct selection a, b;

    if (before->end_wall_ns && after->end_wall_ns)
        return before->start_wall_ns < after->end_wall_ns - NS_PER_SECOND &&
               after->start_wall_ns < before->end_wall_ns - NS_PER_SECOND;
    time_range_select(&comparison->before->question.times, 0, false, &a);
    time_range_select(&comparison->after->question.times, 0, false, &b);
    return a.start_wall_ns < b.end_wall_ns && b.start_wall_ns < a.end_wall_ns;
}

/* False if there is no memory. Free the diff either way. */
static bool compare(struct comparison *comparison, struct diff *diff,
                    const struct diff_side sides[SIDE_COUNT])
{
    const struct selection *before = &sides[BEFORE].query->selection,
                           *after = &sides[AFTER].query->selection;

    diff_init(diff);
    comparison->certain_rise = NAN;
    if (!has_something(comparison->before) || !has_something(comparison->after))
        return true;
    if (!diff_of(diff, sides, comparison->after->question.subject < BY_COUNT))
        return false;
    comparison->certain_rise = diff_certain_rise(diff);
    return !(is_same_host(comparison) && times_overlap(comparison) &&
             is_same_text(before->group, after->group)) ||
           notes_warn(&diff->notes,
                      "The baseline and the selection share some of their time, which hides part "
                      "of any change. Give the baseline both a start and an end.");
}

json_t *comparison_diff(struct comparison *comparison)
{
    const struct diff_side sides[SIDE_COUNT] = {side_of(comparison->before),
                                                side_of(comparison->after)};
    struct diff diff;
    json_t *answer = compare(comparison, &diff, sides)
                         ? diff_json(&diff, sides, comparison->after->question.subject < BY_COUNT)
                         : NULL;

    comparison->has_no_answer =
        !has_something(comparison->before) || !has_something(comparison->after) || diff.is_refused;
    diff_free(&diff);
    return answer;
}

json_t *comparison_explain(struct comparison *comparison)
{
    const struct diff_side sides[SIDE_COUNT] = {side_of(comparison->before),
                                                side_of(comparison->after)};
    bool has_baseline = has_something(comparison->before);
    const struct findings_query query = {sides[AFTER],
                                         has_baseline && is_same_host(comparison) &&
                                                 !times_overlap(comparison)
                                             ? sides[BEFORE].summary
                                             : NULL,
                                         comparison->process, comparison->may_name_code};
    struct diff diff;
    json_t *answer = compare(comparison, &diff, sides)
                         ? verdict_json(&diff, sides, has_baseline || comparison->is_baseline_given)
                         : NULL;
    json_t *findings = findings_of(&query);

    comparison->has_no_answer =
        !has_something(comparison->after) || (comparison->is_baseline_given && !has_baseline);
    if (json_object_update_new(answer, findings)) {
        json_decref(answer);
        answer = NULL;
    }
    diff_free(&diff);
    return answer;
}
