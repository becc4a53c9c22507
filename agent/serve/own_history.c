#include "agent/serve/own_history.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/clock.h"
#include "agent/serve/query/answer.h"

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
