#include "agent/serve/summary_cursor.h"

#include <errno.h>

#include "agent/base/clock.h"
#include "agent/serve/own_history.h"

static int look(struct summary_cursor *cursor)
{
    const struct output_context *context = cursor->context;
    uint64_t sealed_count = minutes_sealed_count(context->minutes);
    struct history_place place = cursor->place;
    struct notes notes = {0};

    if (cursor->has_looked && sealed_count == cursor->sealed_count)
        return -ENODATA;

    bool is_opening = !context->storage->has_lock && context->storage->asked_ns;

    cursor->history = own_history_open(context, 0, &notes);

    bool lacks_folder = is_opening || notes.warning_count;

    notes_free(&notes);
    if (!cursor->history)
        return -ENOMEM;
    /* To go on from memory would skip for good what only the folder has. */
    if (lacks_folder && !history_holds(cursor->history, place.id))
        return -ENODATA;

    /* A clock that was once far ahead must not hold back all that comes later. */
    int64_t else_wall_ns = place.end_wall_ns > clock_now().wall_ns + NS_PER_MINUTE
                               ? context->run->start_wall_ns - NS_PER_SECOND
                               : place.end_wall_ns;
    int err = history_resume(cursor->history, context->run->host.name, place, else_wall_ns);

    cursor->has_looked = !err;
    cursor->sealed_count = sealed_count;
    return err;
}

int summary_cursor_next(struct summary_cursor *cursor, struct buffer *frames)
{
    const struct history_page *page = &cursor->page;
    int err =
        cursor->history ? history_next(cursor->history, page, frames, &cursor->place) : -ENODATA;

    if (err == -ENODATA) {
        summary_cursor_free(cursor);
        err = look(cursor);
        if (!err)
            err = history_next(cursor->history, page, frames, &cursor->place);
    }
    if (err)
        summary_cursor_free(cursor);
    return err;
}

void summary_cursor_move(struct summary_cursor *cursor, struct history_place place)
{
    summary_cursor_free(cursor);
    cursor->place = place;
    cursor->has_looked = false;
}

void summary_cursor_free(struct summary_cursor *cursor)
{
    history_free(cursor->history);
    cursor->history = NULL;
}
