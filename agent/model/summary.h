/*
 * What happened on one host between two times. Windows and recordings add up into a summary, two of
 * them merge into one, and every figure that a person reads is computed from one. It is a plain
 * value, with no lock and no I/O, and holds no cgroup id.
 */
#pragma once

#include "agent/model/group_counts.h"
#include "agent/model/node_counts.h"
#include "agent/model/notes.h"
#include "agent/model/rankings.h"
#include "agent/model/readings.h"
#include "agent/model/run_info.h"
#include "agent/model/sampled_time.h"
#include "collectors/api/placement.h"

/* Further groups count as `other`. */
#define SUMMARY_GROUP_LIMIT 16384

struct sampler_summary {
    struct sampler_info info;           /* all that any part of it could measure */
    int64_t start_wall_ns, end_wall_ns; /* of the time in which it ran; both 0 if none is known */
    struct sampled_time time;
    struct node_counts *nodes;   /* by the indexes of the summary's topology */
    struct group_counts *groups; /* by the indexes of the summary's groups; may be fewer */
    size_t group_count;
    struct rankings rankings;
};

/* A zeroed one is empty. */
struct summary {
    struct host_info host;
    struct topology *topology;          /* NULL if it has no counts by node */
    int64_t start_wall_ns, end_wall_ns; /* both 0 if they are not known */
    uint64_t duration_ns;               /* of its windows together, so without gaps */

    int64_t agent_start_wall_ns; /* if the agent started within it, the latest time; or 0 */
    struct sampler_summary *samplers;
    size_t sampler_count;
    struct group_name **groups;
    size_t group_count;
    struct map group_indexes; /* by label; filled in when first needed */
    struct readings readings;
    struct placement *placement; /* the latest facts; may be NULL */
    struct notes notes;

    struct name_table names; /* of the rankings */
    size_t row_limit;        /* of each of their tables, or 0 for none; set it first */
    size_t group_limit;      /* 0 for SUMMARY_GROUP_LIMIT */
    /* Set it first too, or leave it NULL. Each host then gets a row for its part of this. */
    const struct selection *ranks_hosts;
};

/*
 * Each function that returns an int gives 0, -ENOMEM, -E2BIG past NODE_LIMIT, or -EFBIG past the
 * limit that this explains. After a failure, the summary can only be freed.
 */
extern const char summary_limit_message[];
/* Whether an agent's tables for so many samplers and nodes keep to that limit. */
bool summary_fits(size_t sampler_count, uint16_t node_count);

/*
 * Counts merge exactly, and rankings within their errors, in any order. Nodes of the same id are
 * added up. Rankings in events give way to those in cycles.
 */
int summary_merge(struct summary *sum, const struct summary *part);
/*
 * The same for what is selected of the part. Counts that cannot be told apart as the selection asks
 * are left out: those of nodes if it picks tenants, and those of groups if it picks a node or
 * processes.
 */
int summary_merge_selected(struct summary *sum, const struct summary *part,
                           const struct selection *selection);

/* For a sum of several hosts, whose ids of nodes and sockets have nothing in common. */
int summary_forget_nodes(struct summary *summary);

/* For building one. */
void summary_add_span(struct summary *summary, int64_t start_wall_ns, int64_t end_wall_ns);
void sampler_summary_add_span(struct sampler_summary *sampler, int64_t start_wall_ns,
                              int64_t end_wall_ns);
int summary_add_topology(struct summary *summary, struct topology *topology);
/* Finds or adds the sampler of that name, and widens it. `*out` is valid until the next. */
int summary_add_sampler(struct summary *summary, const struct sampler_info *info,
                        struct sampler_summary **out);
/* Adds counts by the nodes of `topology`, which were taken with `measures`. */
int summary_add_nodes(struct summary *summary, struct sampler_summary *sampler,
                      const struct node_counts *counts, const struct topology *topology,
                      uint32_t measures, int32_t cpu_node);
/* Notes a window in which it was to run, and whose counts by node those are. */
void sampler_summary_add_window(struct sampler_summary *sampler, const struct node_counts *counts,
                                const struct sampler_cpus *cpus, int64_t duration_ns);
/* Finds or adds the group of that label. */
int summary_add_group(struct summary *summary, struct group_name *name, size_t *index);
/* The same, faster, for one that is known to be new. It becomes the last. */
int summary_append_group(struct summary *summary, struct group_name *name);
/* For `other` and `unknown`. */
int summary_add_plain_group(struct summary *summary, const char *label, size_t *index);
int sampler_summary_add_group(struct sampler_summary *sampler, size_t index,
                              const struct group_counts *counts);

/* Drops the names that no row has any more. */
void summary_compact_names(struct summary *summary);
/* Sorts the rows of each table, and their parts. Nothing can be added afterwards. */
void summary_sort(struct summary *summary);
/* The same, but it keeps only as many rows of each table as a history does. */
void summary_seal(struct summary *summary);
/* Cuts its spans to those times, or leaves them a nanosecond at the nearer end. */
void summary_clip(struct summary *summary, int64_t start_wall_ns, int64_t end_wall_ns);

void summary_free(struct summary *summary);

/* NULL if there is none. */
struct sampler_summary *summary_find_sampler(const struct summary *summary, const char *name);
/* Zeros for a group that it has no counts of. */
const struct group_counts *sampler_summary_group(const struct sampler_summary *sampler,
                                                 size_t index);
/* The bits of enum address_fact that it did not measure after all, so that their cells mislead. */
uint32_t sampler_summary_withheld(const struct sampler_summary *sampler);

/* How much a sampler tells of what work costs. The units of two differ, so only one can weigh. */
enum sampler_merit {
    MERIT_NONE,
    MERIT_FETCHES,
    MERIT_EVENTS,
    MERIT_LOAD_CYCLES
};
enum sampler_merit sampler_merit(const struct sampler_info *info);
