/* What attribution asks of the aggregator: it takes samples and cgroup ids, and gives back names.
 */
#pragma once

#include "agent/collect/aggregation/aggregator.h"
#include "agent/collect/aggregation/closed_window.h"
#include "agent/collect/groups/id_counts.h"

struct attribution_limits {
    size_t group_limit;   /* 0 if cgroups are not counted */
    bool never_displaces; /* for a report, in which a displaced group's totals would be lost */
    size_t queue_capacity;
    bool has_detail, has_stacks;
    bool keeps_windows;        /* for the batches */
    bool groups_every_sampler; /* one that has no cgroups counts for `unknown` */
};

/* Call it before the first sampler. False if there is no memory. */
bool aggregator_start_attribution(struct aggregator *aggregator,
                                  const struct attribution_limits *limits, struct instant now);

/* All that has come since the last batch, apart from what is in the queue. */
struct attribution_batch {
    uint64_t sequence; /* of the last closed window */
    struct window_time last_window;
    bool has_gap;                  /* records may have been missed */
    uint64_t ids[ID_COUNTS_LIMIT]; /* that want a name */
    size_t id_count;
    struct batch_sampler {
        struct sampler_info info;
        double unqueued; /* the weight that the queue had no room for */
        bool has_groups;
    } * samplers; /* the caller frees them */
    size_t sampler_count;
    struct closed_window *windows; /* and these, and what they hold */
    size_t window_count;
};

/* Swaps its queue for the empty one. False, with nothing taken, if there is no memory. */
bool aggregator_take_batch(struct aggregator *aggregator, struct sample_queue *queue,
                           struct attribution_batch *batch);

/* A NULL name is `unknown`. True if totals have moved to a group since the last window. */
bool aggregator_name_cgroup(struct aggregator *aggregator, uint64_t id, struct group_name *name);
/* A new reference to the name of its group, whether that has series or not. */
struct group_name *aggregator_group_of(struct aggregator *aggregator, uint64_t id);
/* For when no name will come any more. */
void aggregator_give_up_naming(struct aggregator *aggregator);
/* After a reload. With `has_new_rules`, every cgroup is named anew. Returns the time of that. */
int64_t aggregator_regroup(struct aggregator *aggregator, size_t group_limit, bool has_new_rules);

/*
 * The groups with series that have been idle since `expired_ns`, or may have been removed. `names`
 * has room for the limit, and each gets a reference.
 */
size_t aggregator_find_idle_groups(struct aggregator *aggregator, struct group_name **names,
                                   int64_t expired_ns, int64_t now_ns);
/* Ends its series, unless it has been active since that time. One that is removed may yield. */
void aggregator_retire_group(struct aggregator *aggregator, const struct group_name *name,
                             bool is_removed, int64_t idle_since_ns);
