/* The open window and the totals of every sampler that has run. Not thread-safe. */
#pragma once

#include "agent/collect/aggregation/sample_queue.h"
#include "agent/collect/groups/groups.h"
#include "agent/collect/schedule.h"
#include "agent/model/node_counts.h"
#include "agent/model/peaks.h"
#include "agent/model/readings.h"
#include "agent/model/status.h"
#include "collectors/api/sampler.h"

struct aggregator;

struct account {
    struct aggregator *aggregator;
    size_t index;
    struct sampler_info info;
    struct sampler_cpus cpus;
    struct node_counts *window;
    struct node_counts *totals;  /* of the closed windows */
    struct peaks *peaks;         /* by node */
    struct id_counts *by_cgroup; /* NULL unless it is counted that way */
    double unqueued; /* the weight of the samples that the sample queue had no room for */
};

struct aggregator {
    struct topology *topology;
    struct account **accounts; /* none is ever removed or moved */
    size_t account_count;
    struct readings readings;
    struct groups groups; /* set it up before the first account */
    struct sample_queue sample_queue;
    uint64_t sideband_dropped;
    struct status status;
    uint64_t sequence; /* of the last closed window */
    struct window_time last_window;
};

/* Takes a reference to the topology. */
void aggregator_init(struct aggregator *aggregator, struct topology *topology);
void aggregator_free(struct aggregator *aggregator);

/* `topology` must descend from the current one. Returns 0, or -ENOMEM and keeps the current one. */
int aggregator_set_topology(struct aggregator *aggregator, struct topology *topology);

struct account *aggregator_find(const struct aggregator *aggregator, const char *name);
/* The account of this name, made or widened to cover `info`. NULL if there is no memory. */
struct account *aggregator_open_sampler(struct aggregator *aggregator,
                                        const struct sampler_info *info);

/* Counts into the account's open window. */
struct sample_sink sampler_counts_sink(struct account *account);
/* From now on, the series of this CPU's node exist, even while they are 0. */
void sampler_counts_add_cpu(struct account *account, uint32_t cpu);

/* Moves the counts by cgroup id to their groups. It comes first at the end of a window. */
void aggregator_gather(struct aggregator *aggregator, const struct window_time *time);
/* Adds the open window to the totals, and opens an empty one. Cannot fail. */
void aggregator_close_window(struct aggregator *aggregator, const struct window_time *time);
