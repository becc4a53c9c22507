/*
 * A summary of the rankings for each minute, in memory, within a time and a size. Safe from any
 * thread. A minute that is over never changes, so a question holds the lock only to take references
 * and to copy the open one.
 */
#pragma once

#include "agent/model/summary.h"

#define NS_PER_MINUTE (60 * NS_PER_SECOND)

struct minutes;

/* When a batch of samples was taken. */
struct rank_time {
    int64_t wall_ns, monotonic_ns;
};

bool rank_times_share_minute(struct rank_time a, struct rank_time b);

/* NULL if there is no memory. */
struct minutes *minutes_new(int64_t retention_ns, size_t max_bytes, size_t row_limit);
/* They apply as the next minute is sealed. */
void minutes_set_limits(struct minutes *minutes, int64_t retention_ns, size_t max_bytes);
/* Takes NULL. */
void minutes_free(struct minutes *minutes);

/* As rankings_add(). A time of another minute seals the open one. */
bool minutes_add(struct minutes *minutes, struct rank_time time, const struct sampler_info *info,
                 const struct ranked_samples *samples, unsigned tables);
void minutes_lose(struct minutes *minutes, struct rank_time time, const struct sampler_info *info,
                  double weight);
/* Seals the minutes that are over, and keeps to the limits. */
void minutes_tidy(struct minutes *minutes, struct rank_time time);

/* Adds the selected minutes to `sum`. False if there is no memory. */
bool minutes_sum(struct minutes *minutes, const struct selection *selection, struct summary *sum);
/* The start of the oldest. False if there is none. */
bool minutes_oldest(struct minutes *minutes, int64_t *start_wall_ns);

/* Ranks the code that comes from now to `end_ns` apart. Returns its id, or 0 if too many run. */
uint64_t minutes_begin_capture(struct minutes *minutes, int64_t now_wall_ns, int64_t end_wall_ns,
                               int64_t end_ns);
bool minutes_are_captured(struct minutes *minutes);
/* Adds it to `sum`. False if there is no memory. */
bool minutes_sum_capture(struct minutes *minutes, uint64_t id, struct summary *sum);
/* One that is never ended lapses soon after its time. */
void minutes_end_capture(struct minutes *minutes, uint64_t id);
