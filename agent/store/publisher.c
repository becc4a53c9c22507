#include "agent/store/publisher.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/wire/window_encode.h"

void board_init(struct board *board, int64_t history_ns, size_t history_bytes)
{
    *board = (struct board){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .history = {.max_ns = history_ns, .max_bytes = history_bytes}};
}

void board_free(struct board *board)
{
    for (size_t i = 0; i < board->listener_count; i++)
        close(board->listeners[i]);
    snapshot_unref(board->snapshot);
    history_free(&board->history);
    pthread_mutex_destroy(&board->lock);
}

void board_set_history(struct board *board, int64_t history_ns, size_t history_bytes)
{
    pthread_mutex_lock(&board->lock);
    board->history.max_ns = history_ns;
    board->history.max_bytes = history_bytes;
    pthread_mutex_unlock(&board->lock);
}

int board_listen(struct board *board)
{
    int fd = -EMFILE;

    pthread_mutex_lock(&board->lock);
    if (board->listener_count < BOARD_MAX_LISTENERS) {
        fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (fd < 0)
            fd = -errno;
        else
            board->listeners[board->listener_count++] = fd;
    }
    pthread_mutex_unlock(&board->lock);
    return fd;
}

/* Releases the lock first, or those that it wakes would find it taken. */
static void unlock_and_wake(struct board *board)
{
    size_t count = board->listener_count;

    pthread_mutex_unlock(&board->lock);
    for (size_t i = 0; i < count; i++)
        eventfd_write(board->listeners[i], 1);
}

int board_post_totals(struct board *board, const struct ledger *ledger)
{
    struct snapshot *snapshot = snapshot_take(ledger);

    if (!snapshot)
        return -ENOMEM;
    pthread_mutex_lock(&board->lock);

    struct snapshot *old = board->snapshot;

    board->snapshot = snapshot;
    pthread_mutex_unlock(&board->lock);
    snapshot_unref(old);
    return 0;
}

int board_post_window(struct board *board, struct ledger *ledger, const struct window_time *time)
{
    ledger_gather(ledger, time);

    struct frame *frame = window_frame(ledger, time, board->run_id);

    pthread_mutex_lock(&board->lock);

    int err = frame ? history_reserve(&board->history) : -ENOMEM;

    pthread_mutex_unlock(&board->lock);
    if (err) {
        frame_unref(frame);
        return err;
    }
    /* Totals first: whoever has seen a window finds it in them. If they fail, the next catch up. */
    ledger_close_window(ledger, time);
    board_post_totals(board, ledger);

    pthread_mutex_lock(&board->lock);
    history_append(&board->history, frame, time->duration_ns);
    unlock_and_wake(board);
    return 0;
}

void board_end(struct board *board)
{
    pthread_mutex_lock(&board->lock);
    board->ended = true;
    unlock_and_wake(board);
}

struct snapshot *board_snapshot(struct board *board)
{
    pthread_mutex_lock(&board->lock);

    struct snapshot *snapshot = board->snapshot ? snapshot_ref(board->snapshot) : NULL;

    pthread_mutex_unlock(&board->lock);
    return snapshot;
}

struct frame *board_window(struct board *board, uint64_t sequence, struct board_range *range)
{
    const struct history *history = &board->history;

    pthread_mutex_lock(&board->lock);

    struct frame *frame = history_get(history, sequence);

    *range = (struct board_range){history_oldest(history), history->newest, history->held_ns,
                                  history->bytes, board->ended};
    pthread_mutex_unlock(&board->lock);
    return frame;
}

struct board_range board_range(struct board *board)
{
    struct board_range range;

    board_window(board, 0, &range);
    return range;
}
