/* What a history has recorded after some summary, for a collector that has missed it. */
#include <errno.h>
#include <stdlib.h>

#include "agent/store/history_private.h"
#include "collectors/base/array.h"

#define IN_MEMORY UINT64_MAX

/* When a summary was recorded, whatever the clock said. */
struct turn {
    uint64_t segment; /* by its recorded seconds */
    uint64_t within;
};

static struct turn turn_of(const struct history *history, const struct history_frame *frame)
{
    if (frame->held)
        return (struct turn){IN_MEMORY, (uint64_t)(frame - history->frames)};
    /* An hour comes after all of its minutes. */
    return (struct turn){history->files[frame->file].name.recorded_seconds,
                         frame->head.resolution == RESOLUTION_MINUTE ? frame->offset : UINT64_MAX};
}

static int compare_turns(struct turn a, struct turn b)
{
    if (a.segment != b.segment)
        return a.segment < b.segment ? -1 : 1;
    return (a.within > b.within) - (a.within < b.within);
}

static int by_turn(const void *left, const void *right, void *history)
{
    return compare_turns(
        turn_of(history, ((const struct history_entry *)left)->halves[HALF_COUNTS]),
        turn_of(history, ((const struct history_entry *)right)->halves[HALF_COUNTS]));
}

/* The copy in a file, if there is one, since history_walk() takes that too. */
static const struct history_frame *find_counts(const struct history *history, uint64_t id)
{
    const struct history_frame *found = NULL;

    for (size_t i = 0; i < history->frame_count; i++)
        if (history->frames[i].head.id == id && history->frames[i].head.half == HALF_COUNTS &&
            (!found || found->held))
            found = &history->frames[i];
    return found;
}

bool history_holds(const struct history *history, uint64_t id)
{
    const struct history_frame *frame = find_counts(history, id);

    return frame && frame->held;
}

struct resumption {
    struct history *history;
    uint32_t host;
    bool is_found;
    struct turn after;     /* if the place was found */
    int64_t after_wall_ns; /* if not */
};

static bool is_new(const struct resumption *resumption, const struct history_frame *frame)
{
    struct turn turn = turn_of(resumption->history, frame);

    if (!resumption->is_found)
        return frame->head.start_wall_ns >= resumption->after_wall_ns;
    return compare_turns(turn, resumption->after) > 0 &&
           (frame->head.resolution == RESOLUTION_MINUTE ||
            turn.segment != resumption->after.segment);
}

static int line_up(void *context, const struct history_entry *entry)
{
    const struct resumption *resumption = context;
    struct history *history = resumption->history;

    /* The minutes of a coarser one may still be new. */
    if (!entry->halves[HALF_COUNTS] || entry->head->host != resumption->host ||
        entry->head->resolution == RESOLUTION_TEN_MINUTES ||
        !is_new(resumption, entry->halves[HALF_COUNTS]))
        return -ENODATA;

    struct history_entry *added = ARRAY_APPEND(history->line, history->line_length);

    if (added)
        *added = *entry;
    return added ? 0 : -ENOMEM;
}

int history_resume(struct history *history, const char *host, struct history_place place,
                   int64_t else_wall_ns)
{
    struct resumption resumption = {history, summary_head_host(host),
                                    .after_wall_ns = else_wall_ns};
    int err = place.end_wall_ns > 0
                  ? history_index(history, place.end_wall_ns - 1, place.end_wall_ns)
                  : 0;
    const struct history_frame *last = find_counts(history, place.id);

    if (last) {
        resumption.is_found = true;
        resumption.after = turn_of(history, last);
    }
    /* This runs each minute, so it must not open a month of files. */
    for (size_t i = 0; last && i < history->file_count; i++)
        history->files[i].is_indexed |=
            history->files[i].name.recorded_seconds < resumption.after.segment;
    if (!err)
        err = history_walk(history, &(struct history_walk){INT64_MIN, INT64_MAX, RESOLUTION_MINUTE,
                                                           line_up, &resumption});
    if (history->line_length)
        qsort_r(history->line, history->line_length, sizeof(*history->line), by_turn, history);
    return err;
}

int history_next(struct history *history, const struct history_page *page, struct buffer *out,
                 struct history_place *place)
{
    /* One that has expired since it was lined up adds nothing. */
    for (size_t size = out->size; out->size == size; history->line_next++) {
        if (history->line_next == history->line_length)
            return -ENODATA;

        const struct history_entry *entry = &history->line[history->line_next];
        int err = history_copy_entry(history, entry, page, out);

        if (err)
            return err;
        if (out->size > size)
            *place = (struct history_place){entry->head->id, entry->head->end_wall_ns};
    }
    return 0;
}
