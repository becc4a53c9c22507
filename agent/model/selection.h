/* Which part of a summary a question is about. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ANY_NODE INT32_MIN

struct selection {
    int64_t start_wall_ns, end_wall_ns; /* every summary that touches this, as a whole */
    const char *sampler;                /* each text is NULL for all */
    const char *cgroup;                 /* this group and those under it */
    const char *group;                  /* this group alone */
    int32_t pid;                        /* 0 for all */
    int32_t cpu_node;
    unsigned tables; /* of the rankings, as bits of enum rank_table */
};

#define SELECT_ALL ((struct selection){INT64_MIN, INT64_MAX, .cpu_node = ANY_NODE, .tables = ~0U})

bool selection_has_time(const struct selection *selection, int64_t start_wall_ns,
                        int64_t end_wall_ns);
bool selection_has_node(const struct selection *selection, int32_t cpu_node);
bool selection_has_group(const struct selection *selection, const char *label);
/* True if it picks groups or a process. */
bool selection_picks_tenants(const struct selection *selection);
