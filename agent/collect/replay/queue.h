/* Puts recorded samples back in time order: perf writes each CPU's ring in turn. */
#pragma once

#include "agent/collect/aggregation/aggregator.h"

/* About 27 MB. A sample that is further out of order than this is merely served late. */
#define QUEUE_LIMIT ((size_t)256 * 1024)

struct queued {
    uint64_t time_ns;
    struct sampler_counts *counts;
    bool is_sample;
    uint32_t cpu;
    union {
        struct sample sample;
        struct coverage coverage;
    };
};

struct queue {
    struct queued *heap; /* the earliest is first */
    size_t count;
};

/* A sample owns its call chain. */
void queued_release(const struct queued *item);

/* False if it is full, or cannot grow. */
bool queue_push(struct queue *queue, const struct queued *item);
void queue_pop(struct queue *queue);
void queue_free(struct queue *queue);
