/* Which part of a summary a question is about. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ANY_NODE INT32_MIN

/* A pattern is a whole name, or else a shell pattern in which a backslash is plain. */
struct selection {
    int64_t start_wall_ns, end_wall_ns; /* every summary that touches this, as a whole */
    const char *sampler;                /* each text is NULL for all */
    const char *cgroup;                 /* this group and those under it */
    const char *group;   /* a pattern for its label, the last part of that, or its title */
    const char *process; /* a pattern */
    const char *host;    /* a pattern */
    bool group_is_exact; /* some group has that very name, so it is no shell pattern */
    int32_t pid;         /* 0 for all */
    int32_t cpu_node;
    unsigned tables;         /* of the rankings, as bits of enum rank_table */
    bool is_detail_optional; /* so time without any counts too, and no slice needs it */
};

#define SELECT_ALL ((struct selection){INT64_MIN, INT64_MAX, .cpu_node = ANY_NODE, .tables = ~0U})

/* A span that is not known, with both ends 0, always passes. */
bool selection_has_time(const struct selection *selection, int64_t start_wall_ns,
                        int64_t end_wall_ns);
bool selection_has_node(const struct selection *selection, int32_t cpu_node);
bool selection_has_host(const struct selection *selection, const char *name);
bool selection_has_process(const struct selection *selection, const char *name);
/* The title may be NULL. */
bool selection_has_group(const struct selection *selection, const char *label, const char *title);

bool selection_picks_processes(const struct selection *selection);
/* True if it picks groups or processes. */
bool selection_picks_tenants(const struct selection *selection);
/* The same times, hosts and sampler, but every node and every tenant. */
struct selection selection_of_everyone(const struct selection *selection);
