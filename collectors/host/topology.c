#include "collectors/host/topology.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct node unknown_node = {.id = ID_UNKNOWN, .socket = ID_UNKNOWN};

static int grow_cpus(struct topology *topology, uint32_t cpu_end)
{
    if (cpu_end <= topology->cpu_end)
        return 0;

    uint16_t *nodes = reallocarray(topology->node_of_cpu, cpu_end, sizeof(*nodes));

    if (!nodes)
        return -ENOMEM;
    for (uint32_t cpu = topology->cpu_end; cpu < cpu_end; cpu++)
        nodes[cpu] = NODE_UNKNOWN;
    topology->node_of_cpu = nodes;
    topology->cpu_end = cpu_end;
    return 0;
}

struct topology *topology_new(const struct topology *previous)
{
    struct topology *topology = calloc(1, sizeof(*topology));

    if (!topology)
        return NULL;
    topology->references = 1;
    topology->node_count = previous ? previous->node_count : 1;
    topology->nodes = calloc(topology->node_count, sizeof(*topology->nodes));
    if (!topology->nodes || (previous && grow_cpus(topology, previous->cpu_end))) {
        topology_unref(topology);
        return NULL;
    }
    topology->nodes[NODE_UNKNOWN] = unknown_node;
    if (!previous)
        return topology;
    for (uint16_t i = 1; i < topology->node_count; i++)
        topology->nodes[i] = (struct node){.id = previous->nodes[i].id,
                                           .socket = previous->nodes[i].socket,
                                           .spans_sockets = previous->nodes[i].spans_sockets};
    for (uint32_t cpu = 0; cpu < topology->cpu_end; cpu++)
        topology->node_of_cpu[cpu] = previous->node_of_cpu[cpu];
    return topology;
}

uint16_t topology_find_node(const struct topology *topology, int32_t id)
{
    for (uint16_t i = 1; i < topology->node_count; i++)
        if (topology->nodes[i].id == id)
            return i;
    return NODE_UNKNOWN;
}

int topology_add_node(struct topology *topology, int32_t id)
{
    uint16_t index = topology_find_node(topology, id);

    if (index == NODE_UNKNOWN) {
        if (topology->node_count > NODE_LIMIT)
            return -E2BIG;

        struct node *nodes =
            reallocarray(topology->nodes, topology->node_count + 1U, sizeof(*nodes));

        if (!nodes)
            return -ENOMEM;
        topology->nodes = nodes;
        index = topology->node_count++;
        nodes[index] = (struct node){.id = id, .socket = ID_UNKNOWN};
    }
    topology->nodes[index].present = true;
    return index;
}

void topology_claim_cpus(uint16_t *claims, uint32_t cpu_end, const struct cpuset *cpus,
                         uint16_t node)
{
    cpuset_foreach (cpu, cpus)
        if (cpu < cpu_end)
            claims[cpu] = claims[cpu] == NODE_UNKNOWN ? node : NODE_CONTESTED;
}

int topology_place_cpus(struct topology *topology, const uint16_t *claims, uint32_t cpu_end)
{
    int err = grow_cpus(topology, cpu_end);

    for (uint32_t cpu = 0; cpu < cpu_end && !err; cpu++) {
        if (!cpuset_has(&topology->online, cpu))
            continue;
        /* A CPU that nobody claims may be on its way offline, so it keeps its node. */
        if (claims[cpu] != NODE_UNKNOWN)
            topology->node_of_cpu[cpu] = claims[cpu] == NODE_CONTESTED ? NODE_UNKNOWN : claims[cpu];
        topology->nodes[topology->node_of_cpu[cpu]].cpu_count++;
    }
    return err;
}

void topology_place_sockets(struct topology *topology, const int32_t *socket_of_cpu,
                            uint32_t cpu_end)
{
    bool node_seen[NODE_LIMIT + 1] = {false};
    struct cpuset sockets = {0};

    for (uint32_t cpu = 0; cpu < cpu_end; cpu++) {
        uint16_t index = topology_cpu_node(topology, cpu);
        struct node *node = &topology->nodes[index];
        int32_t socket = socket_of_cpu[cpu];

        if (socket < 0 || socket >= (int32_t)CPUSET_LIMIT)
            continue;
        cpuset_add(&sockets, (uint32_t)socket);
        if (index == NODE_UNKNOWN)
            continue;
        node->socket = !node_seen[index] || node->socket == socket ? socket : ID_UNKNOWN;
        node->spans_sockets = node->socket == ID_UNKNOWN;
        node_seen[index] = true;
    }
    topology->socket_count = cpuset_count(&sockets);
}

/* `indexes` gives the place in `to` of each node. */
static void copy_distances(struct topology *to, const struct topology *from,
                           const uint16_t *indexes)
{
    for (size_t i = 0; from->distances && i < from->node_count; i++)
        for (size_t j = 0; j < from->node_count; j++)
            if (from->distances[i * from->node_count + j])
                to->distances[(size_t)indexes[i] * to->node_count + indexes[j]] =
                    from->distances[i * from->node_count + j];
}

static int join_nodes(struct topology *joined, const struct topology *part, uint16_t *indexes)
{
    for (uint16_t i = 0; i < part->node_count; i++) {
        int index = i == NODE_UNKNOWN ? NODE_UNKNOWN : topology_add_node(joined, part->nodes[i].id);

        if (index < 0)
            return index;
        indexes[i] = (uint16_t)index;
        if (part->nodes[i].cpu_count || part->nodes[i].has_memory)
            joined->nodes[index] = part->nodes[i];
    }
    if (cpuset_count(&part->online)) {
        joined->online = part->online;
        joined->socket_count = part->socket_count;
    }
    return 0;
}

int topology_join(struct topology **out, const struct topology *older, const struct topology *newer)
{
    uint16_t older_indexes[NODE_LIMIT + 1], newer_indexes[NODE_LIMIT + 1];
    struct topology *joined = topology_new(NULL);
    int err = joined ? join_nodes(joined, older, older_indexes) : -ENOMEM;

    if (!err)
        err = join_nodes(joined, newer, newer_indexes);
    if (!err && !(joined->distances = calloc(joined->node_count, joined->node_count)))
        err = -ENOMEM;
    if (err) {
        topology_unref(joined);
        return err;
    }
    copy_distances(joined, older, older_indexes);
    copy_distances(joined, newer, newer_indexes);
    *out = joined;
    return 0;
}

struct topology *topology_ref(struct topology *topology)
{
    atomic_fetch_add(&topology->references, 1);
    return topology;
}

void topology_unref(struct topology *topology)
{
    if (!topology || atomic_fetch_sub(&topology->references, 1) > 1)
        return;
    memory_map_free(&topology->memory);
    free(topology->node_of_cpu);
    free(topology->distances);
    free(topology->nodes);
    free(topology);
}

const char *node_type(const struct node *node)
{
    if (node->id == ID_UNKNOWN || (!node->cpu_count && !node->has_memory))
        return NULL;
    if (!node->cpu_count)
        return "memory_only";
    return node->has_memory ? "normal" : "cpu_only";
}

uint16_t topology_sole_memory_node(const struct topology *topology)
{
    uint16_t owner = NODE_UNKNOWN;

    for (uint16_t node = 1; node < topology->node_count; node++) {
        if (!topology->nodes[node].has_memory)
            continue;
        if (owner != NODE_UNKNOWN)
            return NODE_UNKNOWN;
        owner = node;
    }
    return owner;
}

unsigned topology_count_nodes(const struct topology *topology)
{
    unsigned count = 0;

    for (uint16_t node = 1; node < topology->node_count; node++)
        count += node_type(&topology->nodes[node]) != NULL;
    return count;
}
