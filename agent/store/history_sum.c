/* Adds up what a history holds of a time. */
#include <errno.h>

#include "agent/store/history_private.h"

/* A coarser summary keeps fewer rows for each minute, so a short time is made of finer ones. */
#define TEN_MINUTES_FROM_NS (30 * NS_PER_MINUTE)
#define HOURS_FROM_NS (3 * NS_PER_HOUR)
/* Slices of equal length need many summaries each, or one. */
#define FINER_FOR_SLICES 4
#define VISITED_SUMMARIES 300

struct adder {
    struct history *history;
    struct selection selection; /* of any time */
    struct summary *sum;
    bool tolerates_missing_detail;
    struct buffer bytes;

    uint32_t host, layout; /* of the last one */
    bool has_mixed_layouts, has_detail;
    int64_t undetailed_start_ns, undetailed_end_ns;
    struct slices *slices;              /* may be NULL */
    int64_t first_minute, minute_count; /* that they divide */
};

static int decode(struct adder *adder, const struct history_frame *frame, struct summary *half)
{
    adder->bytes.size = 0;

    int err = history_read_frame(adder->history, frame, &adder->bytes);

    if (!err)
        err = summary_frame_decode(half, (const uint8_t *)adder->bytes.bytes, adder->bytes.size,
                                   adder->selection.tables);
    if (err == -EBADMSG && !frame->held &&
        !history_warn_of(adder->history,
                         &(struct history_damage){frame->file, frame->offset, err,
                                                  frame->head.start_wall_ns,
                                                  frame->head.end_wall_ns},
                         &adder->sum->notes))
        return -ENOMEM;
    return err;
}

static void lose_detail(struct summary *counts)
{
    for (size_t i = 0; i < counts->sampler_count; i++)
        for (size_t table = RANK_GROUPS + 1; table < RANK_TABLE_COUNT; table++)
            counts->samplers[i].rankings.tables[table].floor = counts->samplers[i].rankings.total;
}

static int add_part(struct adder *adder, const struct summary *part,
                    const struct summary_head *head)
{
    int err = summary_merge_selected(adder->sum, part, &adder->selection);

    if (err || !adder->slices)
        return err;

    int64_t minute = head->start_wall_ns / NS_PER_MINUTE - adder->first_minute;
    size_t index =
        minute < 0 ? 0 : (size_t)(minute * (int64_t)adder->slices->count / adder->minute_count);
    struct selection selection = selection_for_slices(&adder->selection);

    return summary_merge_selected(
        &adder->slices->items[index < adder->slices->count ? index : adder->slices->count - 1],
        part, &selection);
}

/* Both halves are decoded before either is added, so that damage adds nothing. */
static int add_halves(struct adder *adder, const struct history_entry *entry)
{
    const struct history_frame *detail =
        adder->selection.tables & RANK_DETAIL_TABLES ? entry->halves[HALF_DETAIL] : NULL;
    struct summary halves[HALF_COUNT] = {0};
    int err = decode(adder, entry->halves[HALF_COUNTS], &halves[HALF_COUNTS]);
    int detail_err = err ? 0 : detail ? decode(adder, detail, &halves[HALF_DETAIL]) : -ENODATA;

    if (detail_err == -ENODATA || (detail_err == -EBADMSG && adder->tolerates_missing_detail &&
                                   entry->head->resolution == RESOLUTION_MINUTE)) {
        summary_free(&halves[HALF_DETAIL]);
        lose_detail(&halves[HALF_COUNTS]);
    } else if (!err) {
        err = detail_err;
        adder->has_detail |= !err;
    }
    for (size_t half = 0; half < HALF_COUNT; half++) {
        if (!err)
            err = add_part(adder, &halves[half], entry->head);
        summary_free(&halves[half]);
    }
    return err;
}

static int add_entry(void *context, const struct history_entry *entry)
{
    struct adder *adder = context;
    const struct summary_head *head = entry->head;
    bool is_open = !entry->halves[HALF_COUNTS];

    if ((adder->selection.tables & RANK_DETAIL_TABLES) && !adder->tolerates_missing_detail &&
        !(is_open ? head->has_detail : entry->halves[HALF_DETAIL] != NULL)) {
        span_widen(&adder->undetailed_start_ns, &adder->undetailed_end_ns, head->start_wall_ns,
                   head->end_wall_ns);
        return -ENODATA;
    }

    int err =
        is_open ? add_part(adder, &adder->history->open_minute, head) : add_halves(adder, entry);

    if (err || is_open || !head->layout)
        return err;
    adder->has_mixed_layouts |=
        adder->layout && head->host == adder->host && head->layout != adder->layout;
    adder->host = head->host;
    adder->layout = head->layout;
    return 0;
}

static bool explain(const struct adder *adder, const struct history_walk *walk)
{
    const struct history *history = adder->history;
    const struct summary *sum = adder->sum;
    struct notes *notes = &adder->sum->notes;
    bool is_whole = true;

    notes->lacks_detail |= adder->undetailed_end_ns != 0;
    if (adder->undetailed_end_ns)
        is_whole &= notes_warn(
            notes, "No names of processes or code are held for %s%s, so that time is left out.",
            sum->end_wall_ns > adder->undetailed_start_ns &&
                    sum->start_wall_ns < adder->undetailed_end_ns
                ? "some of "
                : "",
            clock_span(adder->undetailed_start_ns, adder->undetailed_end_ns).text);
    if (sum->end_wall_ns &&
        (sum->start_wall_ns < walk->start_wall_ns || sum->end_wall_ns > walk->end_wall_ns))
        is_whole &= notes_warn(notes, "The minutes of that time are no longer held, so the answer "
                                      "is for the whole hours that it touches.");
    if (adder->has_mixed_layouts)
        is_whole &=
            notes_warn(notes, "The host's nodes changed within this time. They are added up "
                              "by id, so ask for the times before and after by themselves.");
    for (size_t i = 0; i < history->damage_count; i++) {
        const struct history_damage *damage = &history->damages[i];
        const struct history_file *file = &history->files[damage->file];

        if (damage->start_wall_ns <= walk->end_wall_ns &&
            damage->end_wall_ns > walk->start_wall_ns &&
            (file->name.half != HALF_DETAIL || (adder->selection.tables & RANK_DETAIL_TABLES)))
            is_whole &= history_warn_of(history, damage, notes);
    }
    return is_whole;
}

static int64_t minute_before(int64_t wall_ns)
{
    return wall_ns < 0 ? INT64_MIN : wall_ns - wall_ns % NS_PER_MINUTE;
}

static void plan_walk(struct history_walk *walk, struct adder *adder, const struct notes *held)
{
    int64_t start_ns =
        walk->start_wall_ns > held->oldest_wall_ns ? walk->start_wall_ns : held->oldest_wall_ns;
    int64_t end_ns =
        walk->end_wall_ns < held->newest_wall_ns ? walk->end_wall_ns : held->newest_wall_ns;
    int64_t length_ns = end_ns > start_ns ? end_ns - start_ns : 0,
            judged_ns = length_ns / (adder->slices ? FINER_FOR_SLICES : 1);

    walk->coarsest = judged_ns > HOURS_FROM_NS         ? RESOLUTION_HOUR
                     : judged_ns > TEN_MINUTES_FROM_NS ? RESOLUTION_TEN_MINUTES
                                                       : RESOLUTION_MINUTE;
    if (!adder->slices)
        return;
    adder->first_minute = start_ns / NS_PER_MINUTE;
    adder->minute_count = length_ns ? (end_ns - 1) / NS_PER_MINUTE + 1 - adder->first_minute : 1;
    if (adder->slices->count)
        return;
    adder->slices->count =
        adder->minute_count < SLICE_LIMIT ? (size_t)adder->minute_count : SLICE_LIMIT;
    for (size_t i = 0; i < adder->slices->count; i++)
        adder->slices->items[i] = (struct summary){.row_limit = adder->sum->row_limit};
}

int history_sum(struct history *history, const struct selection *selection, struct summary *sum,
                struct slices *slices)
{
    struct adder adder = {history, *selection, sum, selection->is_detail_optional,
                          .slices = slices};
    struct history_walk walk = {minute_before(selection->start_wall_ns),
                                selection->end_wall_ns > INT64_MAX - NS_PER_MINUTE
                                    ? INT64_MAX
                                    : minute_before(selection->end_wall_ns + NS_PER_MINUTE - 1),
                                .take = add_entry, &adder};
    struct notes held = {0};
    int err = history_span(history, &held.oldest_wall_ns, &held.newest_wall_ns);

    adder.selection.start_wall_ns = INT64_MIN;
    adder.selection.end_wall_ns = INT64_MAX;
    span_widen(&held.oldest_wall_ns, &held.newest_wall_ns, sum->notes.oldest_wall_ns,
               sum->notes.newest_wall_ns);
    plan_walk(&walk, &adder, &held);
    if (!err)
        err = history_walk(history, &walk);
    if (!err && !(notes_merge(&sum->notes, &held) && explain(&adder, &walk)))
        err = -ENOMEM;
    buffer_free(&adder.bytes);
    return err;
}

struct visitor {
    struct adder adder;
    int (*visit)(void *context, const struct summary *summary);
    void *context;
};

static int visit_entry(void *context, const struct history_entry *entry)
{
    struct visitor *visitor = context;
    struct summary one = {0};

    visitor->adder.sum = &one;

    int err = add_entry(&visitor->adder, entry);

    if (!err && one.end_wall_ns)
        err = visitor->visit(visitor->context, &one);
    summary_free(&one);
    visitor->adder.sum = NULL;
    return err;
}

int history_visit(struct history *history, const struct selection *selection,
                  int (*visit)(void *context, const struct summary *summary), void *context)
{
    struct visitor visitor = {
        {history, *selection, .tolerates_missing_detail = true}, visit, context};
    int64_t start_ns, end_ns;
    int err = history_span(history, &start_ns, &end_ns);

    start_ns = selection->start_wall_ns > start_ns ? selection->start_wall_ns : start_ns;
    end_ns = selection->end_wall_ns < end_ns ? selection->end_wall_ns : end_ns;
    if (err || end_ns <= start_ns)
        return err;

    int64_t step_ns = (end_ns - start_ns) / VISITED_SUMMARIES;
    int64_t unit_ns = step_ns > 10 * NS_PER_MINUTE ? NS_PER_HOUR
                      : step_ns > NS_PER_MINUTE    ? 10 * NS_PER_MINUTE
                                                   : NS_PER_MINUTE;

    visitor.adder.selection.start_wall_ns = INT64_MIN;
    visitor.adder.selection.end_wall_ns = INT64_MAX;
    err = history_walk(history,
                       &(struct history_walk){start_ns - start_ns % unit_ns,
                                              end_ns + (unit_ns - end_ns % unit_ns) % unit_ns,
                                              unit_ns == NS_PER_HOUR    ? RESOLUTION_HOUR
                                              : unit_ns > NS_PER_MINUTE ? RESOLUTION_TEN_MINUTES
                                                                        : RESOLUTION_MINUTE,
                                              visit_entry, &visitor});
    buffer_free(&visitor.adder.bytes);
    return err;
}

int history_roll_up(struct history *history, int64_t start_wall_ns, int64_t end_wall_ns,
                    struct summary *sum, struct summary_head *head)
{
    struct adder adder = {history, SELECT_ALL, sum, .tolerates_missing_detail = true};
    int err =
        history_walk(history, &(struct history_walk){start_wall_ns, end_wall_ns,
                                                     RESOLUTION_TEN_MINUTES, add_entry, &adder});

    *head = (struct summary_head){.has_detail = adder.has_detail};
    for (size_t i = 0; i < history->frame_count; i++) {
        head->segment = history->frames[i].head.segment;
        head->has_addresses |= history->frames[i].head.has_addresses;
    }
    notes_free(&sum->notes);
    buffer_free(&adder.bytes);
    return err;
}

int history_check_hour(struct history *history)
{
    struct summary notes_only = {0};
    struct adder adder = {history, SELECT_ALL, .sum = &notes_only};
    int err = history_index(history, INT64_MIN, INT64_MAX);
    bool has_counts = false;

    adder.selection.tables = 0;
    for (size_t i = 0; !err && i < history->frame_count; i++) {
        const struct history_frame *frame = &history->frames[i];
        struct summary half = {0};

        if (frame->head.resolution != RESOLUTION_HOUR)
            continue;
        err = decode(&adder, frame, &half);
        has_counts |= frame->head.half == HALF_COUNTS;
        summary_free(&half);
    }
    summary_free(&notes_only);
    buffer_free(&adder.bytes);
    return err == -EBADMSG || (!err && !has_counts) ? -ENODATA : err;
}
