/* Physical address to node. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Nodes are named by their index in the topology. This one stands for "unknown". */
#define NODE_UNKNOWN 0

struct memory_range {
    uint64_t start;
    uint64_t end; /* the first address after it */
    uint16_t node;
};

struct memory_map {
    struct memory_range *ranges; /* once finished: sorted, and with no overlap */
    size_t count;
    uint64_t encryption_mask;
};

/* Each returns 0 or -ENOMEM. Ranges come in any order; a zeroed map is empty. */
int memory_map_add(struct memory_map *map, uint64_t start, uint64_t end, uint16_t node);
/* Makes the map ready for look-ups. An address that two nodes claim belongs to neither. */
int memory_map_finish(struct memory_map *map);
int memory_map_copy(struct memory_map *map, const struct memory_map *from);

uint16_t memory_map_node(const struct memory_map *map, uint64_t address);
void memory_map_free(struct memory_map *map);
