/* How one row of a ranking splits by node and source. On sixteen nodes it can split in hundreds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The samples of a row that have the first four in common. */
struct hit_part {
    int16_t cpu_node, mem_node;
    uint8_t source;
    bool hitm;
    bool is_used; /* set by the table */
    uint64_t samples;
    double ops, weight;
};

/* A hash table until it is sealed, and then a sorted array with no unused slot. */
struct hit_parts {
    struct hit_part *slots;
    uint32_t count, capacity;
};

/* False if there is no memory. */
bool hit_parts_add(struct hit_parts *parts, const struct hit_part *part);
void hit_parts_seal(struct hit_parts *parts);
void hit_parts_free(struct hit_parts *parts);
