/* The rankings of each minute, within a time and a size. Safe from any thread. */
#pragma once

#include <pthread.h>

#include "agent/model/group_name.h"
#include "agent/model/name_table.h"
#include "agent/model/rankings.h"
#include "collectors/symbols/symbolizer.h"

#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define RANKS_MAX_CAPTURES 8

struct ranks {
    int64_t retention_ns;
    size_t max_bytes, row_limit;

    pthread_mutex_t lock;
    struct pool pool;
    size_t swept_bytes;
    struct period *periods; /* the oldest first */
    size_t count;
    struct capture {
        uint64_t id; /* 0 if the place is free */
        int64_t start_wall_ns, end_ns;
    } captures[RANKS_MAX_CAPTURES];
    uint64_t last_capture;
};

/* When a batch of samples was taken. */
struct rank_time {
    int64_t wall_ns, monotonic_ns;
};

/* NULL if there is no memory. */
struct ranks *ranks_new(int64_t retention_ns, size_t max_bytes, size_t row_limit);
/* They apply as the next minute is sealed. */
void ranks_set_limits(struct ranks *ranks, int64_t retention_ns, size_t max_bytes);
void ranks_free(struct ranks *ranks);

/* The key of a group, valid until the next ranks_tidy(). */
struct topk_key ranks_key_of(struct ranks *ranks, const struct group_name *group);
/* `sample` and `where` are NULL without detail. */
void ranks_add(struct ranks *ranks, struct rank_time time, const struct sampler_info *info,
               const struct queued_samples *queued_samples, const struct topk_key *group,
               const struct sample *sample, const struct code_location *where);
void ranks_lose(struct ranks *ranks, struct rank_time time, const struct sampler_info *info,
                double weight);
/* Seals the minutes that are over, and keeps to the limits. */
void ranks_tidy(struct ranks *ranks, struct rank_time time);

/* Ranks what comes from now to `end_ns` apart. Returns its id, or 0 if too many are running. */
uint64_t ranks_begin_capture(struct ranks *ranks, int64_t now_wall_ns, int64_t end_ns);
/* One that is never ended lapses soon after its time. */
void ranks_end_capture(struct ranks *ranks, uint64_t id);
