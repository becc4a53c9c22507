/* A history's frames as they are, a page at a time. */
#include <errno.h>
#include <stdlib.h>

#include "agent/store/history_private.h"
#include "collectors/base/array.h"

struct chosen {
    struct history_entry *entries;
    size_t count;
};

static int choose(void *context, const struct history_entry *entry)
{
    struct chosen *chosen = context;
    struct history_entry *added = ARRAY_APPEND(chosen->entries, chosen->count);

    if (added)
        *added = *entry;
    return added ? 0 : -ENOMEM;
}

static int by_start(const void *left, const void *right)
{
    int64_t a = ((const struct history_entry *)left)->head->start_wall_ns,
            b = ((const struct history_entry *)right)->head->start_wall_ns;

    return (a > b) - (a < b);
}

int history_copy_entry(const struct history *history, const struct history_entry *entry,
                       const struct history_page *page, struct buffer *out)
{
    bool with_detail = page->with_detail && entry->head->has_detail &&
                       (page->with_addresses || !entry->head->has_addresses);
    int err = 0;

    for (unsigned half = 0; !err && half < (with_detail ? HALF_COUNT : HALF_DETAIL); half++) {
        if (!entry->halves[HALF_COUNTS])
            summary_frame_add(out, &history->open_minute, half, *entry->head);
        else if (entry->halves[half])
            err = history_read_frame(history, entry->halves[half], out);
    }
    /* It has expired meanwhile. */
    return err == -EBADMSG ? 0 : out->failed ? -ENOMEM : err;
}

int history_copy(struct history *history, const struct history_page *page, struct buffer *out,
                 int64_t *next_wall_ns)
{
    struct chosen chosen = {0};
    int err = history_walk(
        history, &(struct history_walk){INT64_MIN, INT64_MAX, RESOLUTION_MINUTE, choose, &chosen});

    *next_wall_ns = 0;
    if (chosen.count)
        qsort(chosen.entries, chosen.count, sizeof(*chosen.entries), by_start);
    for (size_t i = 0; !err && !*next_wall_ns && i < chosen.count; i++) {
        int64_t start_ns = chosen.entries[i].head->start_wall_ns;

        if (i && out->size >= page->bytes && start_ns > chosen.entries[i - 1].head->start_wall_ns)
            *next_wall_ns = start_ns;
        else if (start_ns >= page->start_wall_ns)
            err = history_copy_entry(history, &chosen.entries[i], page, out);
    }
    free(chosen.entries);
    return err;
}
