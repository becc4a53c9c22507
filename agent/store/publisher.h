/*
 * Where collection posts its results and outputs read them: the latest snapshot and the history.
 * Safe from any thread. Readers hold its lock only to take references, so none delays a tick.
 */
#pragma once

#include <pthread.h>

#include "agent/model/snapshot.h"
#include "agent/store/window_ring.h"

/* One for each server and each push, and one for attribution. */
#define BOARD_MAX_LISTENERS 16

#define RUN_ID_SIZE 33

struct board {
    char run_id[RUN_ID_SIZE]; /* set it before the first post */

    pthread_mutex_t lock;
    struct snapshot *snapshot;
    struct history history;
    bool ended;
    int listeners[BOARD_MAX_LISTENERS];
    size_t listener_count;
};

/* What the history holds. */
struct board_range {
    uint64_t oldest; /* both are 0 before the first window */
    uint64_t newest;
    int64_t held_ns;
    size_t bytes;
    bool ended; /* no window will follow */
};

void board_init(struct board *board, int64_t history_ns, size_t history_bytes);
void board_free(struct board *board);

/* It applies from the next window. */
void board_set_history(struct board *board, int64_t history_ns, size_t history_bytes);

/* An eventfd that counts each new window, and the end. The board closes it. Or a negative errno. */
int board_listen(struct board *board);

/* Posts the ledger's totals and health. Returns 0 or -ENOMEM. */
int board_post_totals(struct board *board, const struct ledger *ledger);
/* Closes the ledger's window and posts it. Returns 0, or -ENOMEM and leaves the window open. */
int board_post_window(struct board *board, struct ledger *ledger, const struct window_time *time);
void board_end(struct board *board);

/* A new reference, or NULL before the first post. */
struct snapshot *board_snapshot(struct board *board);
struct board_range board_range(struct board *board);
/* A new reference to that window, or NULL. `range` is from the same moment. */
struct frame *board_window(struct board *board, uint64_t sequence, struct board_range *range);
