/* The answer to a question: one table, added up over some minutes. */
#pragma once

#include "agent/base/json.h"
#include "agent/store/minutes.h"

#define ANY_NODE INT32_MIN

enum rank_by {
    BY_CGROUP,
    BY_PROCESS,
    BY_SYMBOL,
    BY_CACHELINE,
    BY_COUNT
};

extern const char *const rank_by_names[BY_COUNT];

/* BY_COUNT if there is no such name. */
enum rank_by rank_by_find(const char *name);

struct rank_query {
    enum rank_by by;
    int64_t start_wall_ns, end_wall_ns; /* every minute that touches this */
    uint64_t capture;                   /* or this, if it is not 0 */
    const char *sampler;                /* NULL for the one that tells most */
    const char *cgroup;                 /* NULL for all; else this group and those under it */
    const char *group;                  /* NULL for all; else this group alone */
    int32_t pid;                        /* 0 for all */
    int32_t cpu_node;
    size_t limit;
    bool shows_addresses;
};

/* It points into the ranks, whose lock must be held for as long as it lives. */
struct ranking {
    const char *sampler; /* NULL if nothing was sampled */
    bool is_in_cycles, tells_hitm;
    int64_t start_wall_ns, end_wall_ns;
    double total;     /* of all that was sampled, whatever the filters */
    double floor;     /* the most that a missing row can weigh */
    struct topk rows; /* the heaviest first; `missed` is each one's error bound */
};

void ranking_of(struct ranking *ranking, const struct ranks *ranks, const struct rank_query *query,
                enum rank_table table);
void ranking_free(struct ranking *ranking);

/* Each takes the lock. docs/attribution.md describes the JSON, which is NULL if memory ran out. */
json_t *ranks_json(struct ranks *ranks, const struct rank_query *query);
void ranks_write_pprof(struct ranks *ranks, const struct rank_query *query, struct buffer *out);
