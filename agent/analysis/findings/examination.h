/* All that a rule may look at: each group's samples and facts, and what they are held against. */
#pragma once

#include "agent/analysis/cache_lines.h"
#include "agent/analysis/diff.h"
#include "agent/analysis/findings/saving.h"

/* The tables that findings are made from. */
#define FINDING_TABLES                                                                             \
    (BIT(RANK_GROUPS) | BIT(RANK_PROCESSES) | BIT(RANK_DATA) | BIT(RANK_CACHE_LINES) |             \
     BIT(RANK_ACCESSES))

#define SOURCES_OTHER_L3 (BIT(SOURCE_NEAR_CACHE) | BIT(SOURCE_REMOTE_CACHE))

/* A group's loads of lines that cores fight over, in one way. */
struct contention {
    struct saving saving;
    double other_l3_cycles;      /* of those, what came from another L3 */
    const struct topk_row *line; /* the costliest */
    size_t line_count;
    const struct topk_row *latest; /* that was counted */
};

#define MAX_CLAIMED_CACHES 4

/* The room that a group's fixes would take, and so leave to no other group's. */
struct claim {
    uint16_t node; /* NODE_UNKNOWN if none keeps it to a node */
    double cpus, bytes;
    const struct cpu_pool *caches[MAX_CLAIMED_CACHES];
    unsigned cache_count;
};

/* One group. */
struct workload {
    const struct group_name *group;
    char name[GROUP_TEXT_SIZE]; /* as people know it */
    const count_t *cells;
    const struct topk_parts *parts;
    const struct group_placement *facts; /* may be NULL */
    struct cost cost;
    bool is_selected;
    double period;    /* the mean */
    double busy_cpus; /* the most that were read, or estimated from its ops; or NaN */
    struct claim claim;

    /* These come from the detail, and are 0 without it. */
    struct contention false_sharing, true_sharing;
    double data_cycles,
        file_cycles; /* all that has a mapping; and what a file or the kernel holds */
    double remote_data_cycles, remote_file_cycles; /* the same, from remote DRAM */
    const struct topk_row *process; /* which has nearly all of its load cycles, or NULL */
};

/* What `stat` has measured, in place of groups. */
struct measured_process {
    char *const *command; /* or NULL */
    int32_t pid;
};

struct examination {
    const struct summary *summary;
    const struct sampler_summary *sampler;  /* NULL if nothing was sampled */
    const struct placement *facts;          /* may be NULL */
    const struct slices *slices;            /* may be NULL */
    const struct examination *earlier;      /* the same host at another time, or NULL */
    const struct measured_process *process; /* may be NULL */
    bool may_name_code, picks_groups;
    double seconds; /* in which it sampled, or NaN */

    struct map workloads; /* by label, the costliest first */
    /* By the index of a node: the loads from its DRAM, and those of them from its own CPUs. */
    struct topk_part *dram_loads, *local_loads;
    struct topk_part all_local_loads, l3_loads;
    struct ranking ranking;
    struct cache_lines lines;
    bool has_detail, has_nodes;
};

/* Then set what else is known. `sampler` may be NULL. False without memory. Free it either way. */
bool examination_init(struct examination *examination, const struct summary *summary,
                      const char *sampler);
void examination_free(struct examination *examination);

/* NULL if it has no such group. */
struct workload *examination_find(const struct examination *examination, const char *label);

static inline const struct node *examination_node(const struct examination *examination,
                                                  uint16_t index)
{
    return &examination->summary->topology->nodes[index];
}

/* A load from memory, by the indexes of its nodes. Each may be NODE_UNKNOWN. */
struct route {
    uint16_t cpu, memory;
    bool is_dram, is_slow_tier; /* at most one of them */
};

struct route route_of(const struct examination *examination, const struct topk_part *part);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `part`. */
#define workload_foreach_part(part, workload)                                                      \
    for (const struct topk_part *part = (workload)->parts->slots;                                  \
         (part) != (workload)->parts->slots + (workload)->parts->count; (part)++)
/* NOLINTEND(bugprone-macro-parentheses) */
