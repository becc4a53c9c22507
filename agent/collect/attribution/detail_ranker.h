/*
 * Ranks samples with their names. A sample's group and process count at once. Its code and data
 * count when their names are known, or at the latest before its minute is sealed.
 */
#pragma once

#include "agent/store/minutes.h"
#include "collectors/symbols/symbolizer.h"

/* One sample, with all that is known without the symbolizer. */
struct detail_sample {
    struct sample sample;
    struct topk_part part;
    struct rank_time time;
    struct group_name *group; /* may be NULL */
    size_t sampler;           /* an index that stays the same */
};

/* Set the first six in a zeroed one. */
struct detail_ranker {
    struct symbolizer *symbolizer; /* which it frees */
    struct minutes *minutes;
    const struct host_info *host;
    unsigned tables;       /* bits of enum rank_table */
    bool is_hurried;       /* other work waits for this thread */
    bool awaits_perf_maps; /* until detail_ranker_finish() */

    struct sampler_info *samplers;
    size_t sampler_count;
    struct detail_sample *waiting; /* each has a reference to its group, and a copy of its chain */
    size_t waiting_count;
    struct detail_sample *deferred; /* the same, for those that await perf maps */
    size_t deferred_count;
};

/* Call it before a batch of that time, once the symbolizer has had its records. */
void detail_ranker_begin(struct detail_ranker *ranker, struct rank_time time);
void detail_ranker_add(struct detail_ranker *ranker, struct detail_sample *sample,
                       const struct sampler_info *info);
/* Looks names up for those that wait. */
void detail_ranker_end(struct detail_ranker *ranker);
/* Once the processes have ended, ranks all that is left. */
void detail_ranker_finish(struct detail_ranker *ranker);
void detail_ranker_free(struct detail_ranker *ranker);
