/* What `stat` attaches to a process tree: counters, and a sampler of memory if there is one. */
#pragma once

#include "agent/collect/aggregation/collection_thread.h"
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

    /* The results. */
    struct health sampling;
    double seconds;
    struct snapshot *snapshot;
};

/* Add events to `counting` next. */
void measurement_init(struct measurement *measurement, const struct platform *platform);
/* `period` 0 is the default. Returns HEALTH_OK, or why nothing can be counted. */
struct health measurement_start(struct measurement *measurement, const struct task_list *tasks,
                                uint64_t period);
/* False if there is no memory. */
bool measurement_finish(struct measurement *measurement);
void measurement_free(struct measurement *measurement);
