/*
 * The open minute, and those that are over but not yet in the history folder. Safe from any thread.
 * A question holds the lock only to take references and to copy the open minute.
 */
#pragma once

#include "agent/base/clock.h"
#include "agent/store/history.h"

struct minutes;

/* When a batch of samples was taken. */
struct rank_time {
    int64_t wall_ns, monotonic_ns;
};

bool rank_times_share_minute(struct rank_time a, struct rank_time b);

struct minutes_limits {
    int64_t retention_ns;
    size_t max_bytes; /* the newest minute always stays */
    bool keeps_addresses;
};

/* `host` must outlive it. NULL if there is no memory. */
struct minutes *minutes_new(const struct host_info *host, size_t row_limit, bool has_detail);
/* They apply as the next minute is sealed. */
void minutes_set_limits(struct minutes *minutes, struct minutes_limits limits);
/* Takes NULL. */
void minutes_free(struct minutes *minutes);

/* A time of another minute seals the open one. A command's wall time is always 0. */

/* As rankings_add(). */
bool minutes_add(struct minutes *minutes, struct rank_time time, const struct sampler_info *info,
                 const struct ranked_samples *samples, unsigned tables);
void minutes_lose(struct minutes *minutes, struct rank_time time, const struct sampler_info *info,
                  double weight);
/* Adds the counts of a window. */
void minutes_add_window(struct minutes *minutes, struct rank_time time,
                        const struct summary *window);
/* Seals a minute that is over, and keeps to the limits. */
void minutes_tidy(struct minutes *minutes, struct rank_time time);
/* For when the agent stops. */
void minutes_seal(struct minutes *minutes);

/* Adds the open minute to `sum`, for a command. False if there is no memory. */
bool minutes_sum_open(struct minutes *minutes, struct summary *sum);
/*
 * Gives the history all that it holds, and of the open minute those bits of enum rank_table. Call
 * it before a folder is listed, so that a minute that is stored meanwhile is not missed.
 */
int minutes_lend(struct minutes *minutes, struct history *history, unsigned tables);

/* An eventfd of the caller's, to which each sealed minute adds 1. Or -1 for none. */
void minutes_notify(struct minutes *minutes, int fd);
/* Appends the frames of the oldest sealed minute, and gives its id. 0 if there is none. */
uint64_t minutes_copy_oldest(struct minutes *minutes, struct buffer *frames);
/* How many have been sealed since the start. */
uint64_t minutes_sealed_count(struct minutes *minutes);
/* Once it has been stored. */
void minutes_forget(struct minutes *minutes, uint64_t id);

/* Ranks the code that comes from now to `end_ns` apart. Returns its id, or 0 if too many run. */
uint64_t minutes_begin_capture(struct minutes *minutes, int64_t now_wall_ns, int64_t end_wall_ns,
                               int64_t end_ns);
bool minutes_are_captured(struct minutes *minutes);
/* Adds it to `sum`. False if there is no memory. */
bool minutes_sum_capture(struct minutes *minutes, uint64_t id, struct summary *sum);
/* One that is never ended lapses soon after its time. */
void minutes_end_capture(struct minutes *minutes, uint64_t id);
