/* Chooses the summaries that stand for a time, so that none of it counts twice. */
#include <errno.h>
#include <stdlib.h>

#include "agent/store/history_private.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Of the copies of a summary, the first is the best: one in a segment, and then the longest. */
static int by_id(const void *left, const void *right)
{
    const struct summary_head *a = &(*(const struct history_frame *const *)left)->head,
                              *b = &(*(const struct history_frame *const *)right)->head;

    if (a->id != b->id)
        return COMPARE(a->id, b->id);
    return a->segment != b->segment ? COMPARE(b->segment, a->segment)
                                    : COMPARE(b->end_wall_ns, a->end_wall_ns);
}

/* Gives the count. `entries` has room for one more than there are frames. */
static size_t pair_halves(const struct history *history, const struct history_frame **frames,
                          struct history_entry *entries)
{
    bool wants_open_minute = history->open_head.id != 0;
    size_t count = 0;

    for (size_t i = 0; i < history->frame_count; i++)
        frames[i] = &history->frames[i];
    qsort(frames, history->frame_count, sizeof(const struct history_frame *), by_id);
    for (size_t i = 0; i < history->frame_count;) {
        struct history_entry entry = {0};

        for (uint64_t id = frames[i]->head.id; i < history->frame_count && frames[i]->head.id == id;
             i++)
            if (!entry.halves[frames[i]->head.half])
                entry.halves[frames[i]->head.half] = frames[i];
        if (!entry.halves[HALF_COUNTS])
            continue;
        entry.head = &entry.halves[HALF_COUNTS]->head;
        wants_open_minute &= entry.head->id != history->open_head.id;
        entries[count++] = entry;
    }
    if (wants_open_minute)
        entries[count++] = (struct history_entry){.head = &history->open_head};
    return count;
}

static int by_segment_and_coarsest_first(const void *left, const void *right)
{
    const struct summary_head *a = ((const struct history_entry *)left)->head,
                              *b = ((const struct history_entry *)right)->head;

    if (a->segment != b->segment)
        return COMPARE(b->segment, a->segment);
    return a->resolution != b->resolution ? COMPARE(b->resolution, a->resolution)
                                          : COMPARE(a->start_wall_ns, b->start_wall_ns);
}

static bool is_part_of(const struct summary_head *part, const struct summary_head *whole)
{
    return part->resolution < whole->resolution && part->start_wall_ns >= whole->start_wall_ns &&
           part->end_wall_ns <= whole->end_wall_ns;
}

/* `end` is that of its segment, whose finer entries follow it. */
static bool is_best(const struct history_entry *entry, const struct history_entry *end,
                    const struct history_walk *walk)
{
    const struct summary_head *head = entry->head;
    uint64_t minutes_ns = 0;
    bool has_parts = false;

    if (head->resolution == RESOLUTION_MINUTE)
        return true;
    for (const struct history_entry *part = entry + 1; part < end; part++) {
        if (!is_part_of(part->head, head))
            continue;
        has_parts = true;
        if (part->head->resolution == RESOLUTION_MINUTE &&
            (part->halves[HALF_DETAIL] || !entry->halves[HALF_DETAIL]))
            minutes_ns += part->head->duration_ns;
    }
    return !has_parts ||
           (head->start_wall_ns >= walk->start_wall_ns && head->end_wall_ns <= walk->end_wall_ns &&
            (head->resolution <= walk->coarsest || minutes_ns < head->duration_ns));
}

static int walk_segment(struct history_entry *entry, struct history_entry *end,
                        const struct history_walk *walk)
{
    for (; entry < end; entry++) {
        if (entry->is_covered || entry->head->start_wall_ns >= walk->end_wall_ns ||
            entry->head->end_wall_ns <= walk->start_wall_ns || !is_best(entry, end, walk))
            continue;

        int err = walk->take(walk->context, entry);

        if (err && err != -EBADMSG && err != -ENODATA)
            return err;
        for (struct history_entry *part = entry + 1;
             !err && entry->head->resolution != RESOLUTION_MINUTE && part < end; part++)
            part->is_covered |= is_part_of(part->head, entry->head);
    }
    return 0;
}

/* Segments go by their first times, so that the latest names and levels are those that stay. */
struct segment {
    struct history_entry *first, *end;
};

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct segment *)left)->first->head->start_wall_ns,
                   ((const struct segment *)right)->first->head->start_wall_ns);
}

static int walk_entries(struct history_entry *entries, size_t count, struct segment *segments,
                        const struct history_walk *walk)
{
    size_t segment_count = 0;
    int err = 0;

    qsort(entries, count, sizeof(*entries), by_segment_and_coarsest_first);
    for (size_t i = 0; i < count; i++) {
        if (!i || entries[i].head->segment != entries[i - 1].head->segment)
            segments[segment_count++].first = &entries[i];
        segments[segment_count - 1].end = &entries[i + 1];
    }
    qsort(segments, segment_count, sizeof(*segments), by_start);
    for (size_t i = 0; !err && i < segment_count; i++)
        err = walk_segment(segments[i].first, segments[i].end, walk);
    return err;
}

int history_walk(struct history *history, const struct history_walk *walk)
{
    int err = history_index(history, walk->start_wall_ns, walk->end_wall_ns);
    size_t room = history->frame_count + 1;
    const struct history_frame **frames = calloc(room, sizeof(const struct history_frame *));
    struct history_entry *entries = calloc(room, sizeof(*entries));
    struct segment *segments = calloc(room, sizeof(*segments));

    if (!err)
        err = frames && entries && segments
                  ? walk_entries(entries, pair_halves(history, frames, entries), segments, walk)
                  : -ENOMEM;
    free(frames);
    free(entries);
    free(segments);
    return err;
}
