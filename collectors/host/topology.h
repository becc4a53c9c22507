/*
 * CPUs, nodes and memory at one moment. Immutable once built, and shared by reference count.
 *
 * Each topology extends the one before it: a node keeps its index for good, even after it has
 * gone, so that tables of totals stay valid through hotplug.
 */
#pragma once

#include <stdatomic.h>

#include "collectors/host/cpuset.h"
#include "collectors/host/memory_map.h"

#define ID_UNKNOWN (-1)
/* Linux's own ceiling (NODES_SHIFT is at most 10). It bounds what a bad file can cost. */
#define NODE_LIMIT 1024

enum locality {
    LOCALITY_UNKNOWN,
    LOCALITY_LOCAL,
    LOCALITY_SAME_SOCKET,
    LOCALITY_CROSS_SOCKET,
    LOCALITY_COUNT
};

struct node {
    int32_t id;         /* the kernel's; ID_UNKNOWN at index NODE_UNKNOWN */
    int32_t socket;     /* ID_UNKNOWN if it never had CPUs, or has them on several sockets */
    uint32_t cpu_count; /* online ones */
    bool spans_sockets; /* as with NPS0 or numa=off: its memory need not be near */
    bool present;
    bool has_memory;
    uint64_t total_bytes; /* 0 if not known */
    uint64_t free_bytes;
};

struct topology {
    atomic_uint references;
    struct node *nodes;
    uint16_t node_count;   /* NODE_UNKNOWN included */
    uint8_t *distances;    /* node_count squared, or NULL; 0 if not known */
    uint16_t *node_of_cpu; /* an offline CPU keeps its node, for the samples that it left */
    uint32_t cpu_end;
    uint32_t socket_count; /* 0 if not known */
    struct memory_map memory;
    struct cpuset online;
    struct cpuset isolated;
};

/* Starts with the nodes of `previous` (may be NULL), none of them present. NULL if no memory. */
struct topology *topology_new(const struct topology *previous);
/* Marks a node present. Returns its index, -ENOMEM, or -E2BIG past NODE_LIMIT. */
int topology_add_node(struct topology *topology, int32_t id);
/* Places the online CPUs that exactly one claim names. Returns 0 or -ENOMEM. */
int topology_place_cpus(struct topology *topology, const uint16_t *claims, uint32_t cpu_end);

/* For building the `claims` above, which start at zero. */
#define NODE_CONTESTED UINT16_MAX
void topology_claim_cpus(uint16_t *claims, uint32_t cpu_end, const struct cpuset *cpus,
                         uint16_t node);

/* Sets each node's socket, and the socket count, from the socket of each CPU below `cpu_end`. */
void topology_place_sockets(struct topology *topology, const int32_t *socket_of_cpu,
                            uint32_t cpu_end);

/*
 * The nodes of both, with the indexes of `older`, each as `newer` describes it if that has it. It
 * places no CPU and no address. Returns 0, -ENOMEM, or -E2BIG past NODE_LIMIT.
 */
int topology_join(struct topology **out, const struct topology *older,
                  const struct topology *newer);

struct topology *topology_ref(struct topology *topology);
void topology_unref(struct topology *topology);

/* The index of the node with this id, or NODE_UNKNOWN. */
uint16_t topology_find_node(const struct topology *topology, int32_t id);
/* The only node that has memory, or NODE_UNKNOWN. */
uint16_t topology_sole_memory_node(const struct topology *topology);
/* Those that have CPUs, memory or both. */
unsigned topology_count_nodes(const struct topology *topology);
/* "normal", "cpu_only", "memory_only", or NULL for a node with neither CPUs nor memory. */
const char *node_type(const struct node *node);

static inline uint16_t topology_cpu_node(const struct topology *topology, uint32_t cpu)
{
    return cpu < topology->cpu_end ? topology->node_of_cpu[cpu] : NODE_UNKNOWN;
}

static inline enum locality topology_locality(const struct topology *topology, uint16_t cpu_node,
                                              uint16_t mem_node)
{
    int32_t cpu_socket = topology->nodes[cpu_node].socket;
    int32_t mem_socket = topology->nodes[mem_node].socket;

    if (cpu_node == mem_node && cpu_node != NODE_UNKNOWN)
        return topology->nodes[cpu_node].spans_sockets ? LOCALITY_UNKNOWN : LOCALITY_LOCAL;
    if (cpu_socket == ID_UNKNOWN || mem_socket == ID_UNKNOWN)
        return LOCALITY_UNKNOWN;
    return cpu_socket == mem_socket ? LOCALITY_SAME_SOCKET : LOCALITY_CROSS_SOCKET;
}
