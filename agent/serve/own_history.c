#include "agent/serve/own_history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "agent/analysis/matching.h"
#include "agent/base/clock.h"
#include "agent/base/message.h"
#include "agent/render/overview_json.h"
#include "agent/serve/query/answer.h"
#include "agent/wire/window_decode.h"

/* A little less than five seconds, since no window has exactly its length. */
#define LATEST_NS (4950 * NS_PER_MS)

struct history *own_history_open(const struct output_context *context, unsigned tables,
                                 struct notes *notes)
{
    const struct storage_state *storage = context->storage;
    struct history *history = history_new();

    if (!history || minutes_lend(context->minutes, history, tables)) {
        history_free(history);
        return NULL;
    }
    if (!storage->has_lock)
        return history;

    int err = -ETIMEDOUT;

    if (!storage_is_stalled(storage, clock_now().monotonic_ns)) {
        int folder = open(storage->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        err = folder < 0 ? -errno : history_add_folder(history, folder, storage->path);
    }
    if (!err || err == -ENODATA ||
        notes_warn(notes,
                   "The history folder cannot be read (%s), so only the minutes in memory count.",
                   strerror(-err)))
        return history;
    history_free(history);
    return NULL;
}

bool own_history_gather(const struct output_context *context, struct question *question,
                        struct summary *sum, struct slices *slices)
{
    if (context->viewed)
        return answer_gather(sum, slices, question, context->viewed->sources) == 0;

    struct notes notes = {0};
    struct history *history = own_history_open(context, question_needs(question).tables, &notes);
    bool is_whole = history &&
                    answer_gather(sum, slices, question,
                                  &(struct answer_sources){history, .is_live = true}) == 0 &&
                    notes_merge(&sum->notes, &notes);

    sum->host.is_replay |= context->run->host.is_replay;
    history_free(history);
    notes_free(&notes);
    return is_whole;
}

static bool gather(const struct output_context *context, struct gathered *side)
{
    side->is_there = true;
    return own_history_gather(context, &side->question, &side->summary, &side->slices);
}

json_t *own_history_compare(const struct output_context *context, const struct question *question,
                            const struct baseline *baseline, bool may_name_code)
{
    struct gathered before = {.question = *question}, after = {.question = *question};
    struct comparison comparison = {&before, &after, true, baseline->is_given,
                                    .may_name_code = may_name_code};
    bool is_whole = gather(context, &after);
    json_t *answer = NULL;

    if (is_whole && !after.summary.notes.matches_nothing &&
        baseline_question(&before.question, baseline, question, &after.summary, true))
        is_whole = gather(context, &before);
    if (is_whole)
        answer = question->subject == SUBJECT_FINDINGS ? comparison_explain(&comparison)
                                                       : comparison_diff(&comparison);
    gathered_free(&before);
    gathered_free(&after);
    return answer;
}

struct timeline {
    struct selection selection;
    json_t *points;
};

static int add_point(void *context, const struct summary *summary)
{
    struct timeline *timeline = context;

    matching_settle_group(&timeline->selection, summary);
    timeline->points =
        json_push(timeline->points, timeline_point_json(summary, &timeline->selection));
    return timeline->points ? 0 : -ENOMEM;
}

json_t *own_history_timeline(const struct output_context *context, const struct question *question)
{
    struct timeline timeline = {question->query.selection, json_array()};
    struct selection needs = question_needs(question);
    struct notes notes = {0};

    needs.cpu_node = ANY_NODE;
    needs.tables = selection_picks_tenants(&needs) ? BIT(RANK_GROUPS) : 0;

    struct history *history = context->viewed ? context->viewed->sources->history
                                              : own_history_open(context, needs.tables, &notes);
    int err =
        history ? history_span(history, &notes.oldest_wall_ns, &notes.newest_wall_ns) : -ENOMEM;
    char oldest[CLOCK_TEXT_SIZE], newest[CLOCK_TEXT_SIZE];

    time_range_select(&question->times, notes.oldest_wall_ns, false, &needs);
    if (!err)
        err = history_visit(history, &needs, add_point, &timeline);
    if (!context->viewed)
        history_free(history);

    json_t *answer =
        err ? NULL
            : json_pack("{ss? ss? sO}", "oldest",
                        notes.newest_wall_ns ? clock_format(notes.oldest_wall_ns, oldest) : NULL,
                        "newest",
                        notes.newest_wall_ns ? clock_format(notes.newest_wall_ns, newest) : NULL,
                        "points", timeline.points);

    json_decref(timeline.points);
    notes_free(&notes);
    return answer;
}

static int add_window(struct summary *sum, const struct frame *frame)
{
    struct arena arena = {0};
    const Ibs__V1__StreamMessage *message =
        message_unpack(&arena, &ibs__v1__stream_message__descriptor,
                       frame->bytes + FRAME_HEADER_SIZE, frame->size - FRAME_HEADER_SIZE);
    struct summary window = {sum->host, .topology = topology_ref(sum->topology)};
    int err = message ? window_decode(&window, message->window, &sum->host, NULL) : -ENOMEM;

    if (!err)
        err = summary_merge(sum, &window);
    summary_free(&window);
    arena_free(&arena);
    return err;
}

bool own_history_latest(const struct output_context *context, struct summary *sum)
{
    struct snapshot *snapshot = publisher_snapshot(context->publisher);
    struct publisher_range range = publisher_range(context->publisher);
    int err = 0;

    *sum = (struct summary){snapshot->totals.host,
                            .topology = topology_ref(snapshot->totals.topology)};
    snapshot_unref(snapshot);
    for (uint64_t sequence = range.newest;
         !err && sequence && sequence >= range.oldest && sum->duration_ns < LATEST_NS; sequence--) {
        struct frame *frame = publisher_window(context->publisher, sequence, &range);

        err = frame ? add_window(sum, frame) : 0;
        frame_unref(frame);
    }
    return !err;
}
