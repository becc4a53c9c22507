/* The inside of the aggregator, for its own files alone. */
#pragma once

#include <pthread.h>

#include "agent/collect/aggregation/aggregator.h"
#include "agent/collect/aggregation/closed_window.h"
#include "agent/collect/groups/groups.h"

struct sampler_counts {
    struct aggregator *aggregator;
    size_t index;
    struct sampler_info info;
    struct sampler_cpus cpus;
    struct node_counts *window;
    struct node_counts *totals; /* of the closed windows */
    struct peaks *peaks;        /* by node */
    size_t peak_count;
    struct id_counts *by_cgroup; /* NULL unless it is counted that way */
    double unqueued;             /* the weight of the samples that the queue had no room for */
};

struct aggregator {
    const struct run_info *run;
    struct publisher *publisher;
    pthread_mutex_t lock;

    struct topology *topology;
    struct placement *placement;      /* may be NULL */
    struct sampler_counts **samplers; /* none is ever removed or moved */
    size_t sampler_count;
    /* Both have the same entries, with the latest levels. */
    struct readings window_readings, total_readings;
    struct groups groups;
    struct sample_queue queue;
    uint64_t sideband_dropped, readings_dropped;
    bool has_gap; /* records may have been missed since the last batch */
    struct status status;
    bool has_status;
    uint64_t sequence; /* of the last closed window */
    struct window_time last_window;
    bool keeps_windows, groups_every_sampler;
    struct closed_window closing, *closed;
    size_t closed_count;
};

/* Each of these needs the lock. */

/* NULL if there is none. */
struct sampler_counts *aggregator_find_sampler(const struct aggregator *aggregator,
                                               const char *name);
void aggregator_close_readings(struct aggregator *aggregator);
/* Call these before the counts by id, and then the open window, are cleared. */
void aggregator_keep_ids(struct aggregator *aggregator, const struct sampler_counts *counts);
void aggregator_keep_window(struct aggregator *aggregator, const struct window_time *time);
