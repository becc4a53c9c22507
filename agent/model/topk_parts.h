/* How one row of a ranking splits by node and source. On sixteen nodes it can split in hundreds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum hitm_answer {
    HITM_NO,
    HITM_YES,
    HITM_UNMEASURED
};

/* The samples of a row that have the first four in common. */
struct topk_part {
    int16_t cpu_node, mem_node;
    uint8_t source;
    uint8_t hitm; /* enum hitm_answer */
    bool is_used; /* set by the table */
    uint64_t samples;
    double ops, weight;
    double squares; /* of the samples' weights, for the sampling error */
};

static inline void topk_part_add(struct topk_part *sum, const struct topk_part *part)
{
    sum->samples += part->samples;
    sum->ops += part->ops;
    sum->weight += part->weight;
    sum->squares += part->squares;
}

/* A hash table until it is sealed, and then a sorted array with no unused slot. */
struct topk_parts {
    struct topk_part *slots;
    uint32_t count, capacity;
};

/* False if there is no memory. */
bool topk_parts_add(struct topk_parts *parts, const struct topk_part *part);
/* Asks memory for the place of a part that is about to be added. */
void topk_parts_prefetch(const struct topk_parts *parts, const struct topk_part *part);
void topk_parts_seal(struct topk_parts *parts);
void topk_parts_free(struct topk_parts *parts);
