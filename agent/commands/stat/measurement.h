/* What `stat` attaches to a process tree: counters, and a sampler of memory if there is one. */
#pragma once

#include "agent/collect/aggregation/collection_thread.h"
#include "agent/collect/attribution/attributor.h"
#include "agent/commands/ranking_options.h"
#include "agent/commands/stat/counting.h"
#include "collectors/memory_sampler.h"

struct measurement {
    const struct platform *platform;
    struct counting counting;
    struct memory_sampler memory;
    struct sampler sampler;
    struct topology *topology;
    struct run_info run;
    struct publisher *publisher;
    struct collection *collection;
    int64_t start_ns;

    /* Only for a ranking. */
    const struct ranking_request *ranking;
    struct symbol_readers *readers;
    struct perf_backend clock; /* which stands in where memory cannot be sampled */
    struct minutes *minutes;
    struct attributor *attributor;

    /* The results. */
    struct health sampling;
    double seconds;
    struct snapshot *snapshot;
    struct summary ranked;
};

/* Add events to `counting` next. */
void measurement_init(struct measurement *measurement, const struct platform *platform,
                      const struct ranking_request *ranking, struct symbol_readers *readers);
/* `period` 0 is the default. Returns HEALTH_OK, or why nothing can be counted. */
struct health measurement_start(struct measurement *measurement, const struct task_list *tasks,
                                uint64_t period);
/* Call it often while the processes run, since their names are best found then. */
void measurement_rank(struct measurement *measurement);
/* False if there is no memory. */
bool measurement_finish(struct measurement *measurement);
void measurement_free(struct measurement *measurement);
