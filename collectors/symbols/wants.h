/* What the samples that are waiting need from the reader. */
#pragma once

#include "collectors/symbols/code_files.h"

/* A process's mappings, or else an object's facts and the answers to some queries. */
struct want {
    struct code_object *object;
    int32_t pid, tid;
    bool may_lack_records;
    struct map queries; /* each key is a struct query */
    double weight;
    size_t samples;
    uint64_t latest_ns; /* of those samples */
};

/* The sample that waits. */
struct waiter {
    uint64_t time_ns;
    double weight;
    int32_t tid;
};

/* `wants` is a map of struct want. Without the memory, nothing is added. */
void wants_add_maps(struct map *wants, const struct waiter *waiter, int32_t pid,
                    bool may_lack_records);
/* `query` may be NULL. */
void wants_add_object(struct map *wants, const struct waiter *waiter, struct code_object *object,
                      const struct query *query);

/* Moves as many of its open queries as fit into the lookup. */
void want_take_queries(struct want *want, struct lookup *lookup);
void wants_remove(struct map *wants, struct want *want);
/* The heaviest first, and then NULL. The caller frees the list, which is NULL without the memory.
 */
struct want **wants_sorted(const struct map *wants);
void wants_clear(struct map *wants);
