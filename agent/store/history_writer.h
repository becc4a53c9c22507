/*
 * Keeps a history folder: appends minutes, adds them up into coarser summaries, and removes what is
 * past the limits. It reads no clock. An age is the time that has been recorded since.
 */
#pragma once

#include "agent/store/history.h"

struct history_limits {
    uint64_t retention_ns, detail_retention_ns, max_bytes;
};

struct history_usage {
    bool has_lock;
    uint64_t bytes;
    int64_t oldest_wall_ns; /* 0 if it holds nothing */
};

struct history_writer;

/* It does not touch the folder yet. `path` must outlive it. NULL if there is no memory. */
struct history_writer *history_writer_new(const char *path);
/* Takes NULL. */
void history_writer_free(struct history_writer *writer);

/*
 * Each returns 0 or a negative errno: -EWOULDBLOCK if another writer has the folder, -ENOSPC if its
 * file system is nearly full, and -EFBIG if `max_bytes` has no room for one minute. After a
 * failure, the next call tries anew.
 */
int history_writer_check(struct history_writer *writer, const struct history_limits *limits);
/*
 * `frames` are those of one minute: its counts, and perhaps its detail. An archive also gets hours,
 * where the agent no longer has the minutes.
 */
int history_writer_append(struct history_writer *writer, const struct history_limits *limits,
                          const uint8_t *frames, size_t size);

/* These two are for after a check that got the lock. */
int history_writer_last(struct history_writer *writer, struct history_place *place);
int history_writer_remove_all(struct history_writer *writer);

struct history_usage history_writer_usage(struct history_writer *writer);
