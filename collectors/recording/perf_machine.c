/* The topology of the machine that made a perf.data file. It never comes from this machine. */
#include <errno.h>
#include <stdlib.h>

#include "collectors/recording/perf_file.h"

/* A real map has a few ranges for each node. */
#define MAX_MEMORY_RANGES 65536
#define MAX_SOCKETS 256

static struct unpack part_of(const struct perf_file *file, enum machine_part part)
{
    return (struct unpack){.at = file->machine[part].bytes, .left = file->machine[part].size};
}

static int add_node(struct topology *topology, struct unpack *from, uint16_t *claims)
{
    uint32_t id = unpack_u32(from);
    uint64_t total_kb = unpack_u64(from), free_kb = unpack_u64(from);
    const char *list = unpack_string(from);
    struct cpuset cpus = {0};

    if (from->overrun || id > INT32_MAX || !cpuset_add_list(&cpus, list))
        return -EINVAL;

    int index = topology_add_node(topology, (int32_t)id);

    if (index < 0)
        return index;
    topology->nodes[index].has_memory = total_kb > 0;
    topology->nodes[index].total_bytes = total_kb * 1024;
    topology->nodes[index].free_bytes = free_kb * 1024;
    topology_claim_cpus(claims, CPUSET_LIMIT, &cpus, (uint16_t)index);
    cpuset_add_list(&topology->online, list);
    return 0;
}

static int add_nodes(struct topology *topology, struct unpack from)
{
    uint32_t count = unpack_u32(&from);
    uint16_t *claims = calloc(CPUSET_LIMIT, sizeof(*claims));
    int err = claims ? 0 : -ENOMEM;

    if (count > NODE_LIMIT)
        err = -E2BIG;
    for (; count && !err; count--)
        err = add_node(topology, &from, claims);
    if (!err)
        err = topology_place_cpus(topology, claims, cpuset_end(&topology->online));
    free(claims);
    return err;
}

/* A list of CPUs for each socket, one for each core, and since perf 4.4 each CPU's true ids. */
static int read_sockets(int32_t *sockets, uint32_t cpu_end, struct unpack from, uint32_t cpu_count)
{
    uint32_t socket_count = unpack_u32(&from);

    if (socket_count > MAX_SOCKETS)
        return -E2BIG;
    for (uint32_t socket = 0; socket < socket_count; socket++) {
        struct cpuset cpus = {0};

        cpuset_add_list(&cpus, unpack_string(&from));
        cpuset_foreach (cpu, &cpus)
            if (cpu < cpu_end)
                sockets[cpu] = (int32_t)socket;
    }
    for (uint32_t cores = unpack_u32(&from); cores && !from.overrun; cores--)
        unpack_string(&from);
    if (from.overrun || from.left / 8 < cpu_count)
        return 0;
    for (uint32_t cpu = 0; cpu < cpu_count && cpu < cpu_end; cpu++) {
        unpack_u32(&from); /* its core */
        sockets[cpu] = (int32_t)unpack_u32(&from);
    }
    return 0;
}

static int add_sockets(struct topology *topology, const struct perf_file *file)
{
    struct unpack counts = part_of(file, PART_CPU_COUNT);
    int32_t *sockets = reallocarray(NULL, topology->cpu_end + 1, sizeof(*sockets));

    if (!sockets)
        return -ENOMEM;
    for (uint32_t cpu = 0; cpu < topology->cpu_end; cpu++)
        sockets[cpu] = ID_UNKNOWN;

    int err =
        read_sockets(sockets, topology->cpu_end, part_of(file, PART_SOCKETS), unpack_u32(&counts));

    if (!err)
        topology_place_sockets(topology, sockets, topology->cpu_end);
    free(sockets);
    return err;
}

static int add_blocks(struct topology *topology, struct unpack *from, uint64_t block_bytes)
{
    uint16_t node = topology_find_node(topology, (int32_t)unpack_u64(from));
    uint64_t block_count = (unpack_u64(from), unpack_u64(from)); /* it is written twice */
    const uint8_t *bits = unpack_bytes(from, 8 * (block_count / 64 + (block_count % 64 != 0)));
    int err = bits ? 0 : -EINVAL;

    for (uint64_t block = 0; !err && block < block_count; block++) {
        if (bits[block / 8] >> block % 8 & 1)
            err = memory_map_add(&topology->memory, block * block_bytes, (block + 1) * block_bytes,
                                 node);
        if (topology->memory.count > MAX_MEMORY_RANGES)
            err = -E2BIG;
    }
    return err;
}

static int add_memory(struct topology *topology, struct unpack from)
{
    uint64_t version = unpack_u64(&from), block_bytes = unpack_u64(&from),
             count = unpack_u64(&from);
    uint16_t owner = topology_sole_memory_node(topology);
    int err = 0;

    for (; version == 1 && count && !err; count--)
        err = add_blocks(topology, &from, block_bytes);
    if (!err && !topology->memory.count && owner != NODE_UNKNOWN)
        err = memory_map_add(&topology->memory, 0, UINT64_MAX, owner);
    return err ? err : memory_map_finish(&topology->memory);
}

static int build(struct topology *topology, const struct perf_file *file)
{
    int err = topology ? add_nodes(topology, part_of(file, PART_NODES)) : -ENOMEM;

    if (!err)
        err = add_sockets(topology, file);
    return err ? err : add_memory(topology, part_of(file, PART_MEMORY));
}

int perf_machine_settle(struct perf_file *file)
{
    const struct recording_host *host = file->reader->host;

    if (file->has_topology)
        return 0;
    file->has_topology = true;

    struct topology *topology = recording_new_topology(file->reader);
    int err = build(topology, file);

    if (err == -EINVAL || err == -E2BIG) {
        recording_warn(file->reader,
                       "its topology is damaged, or too large to be real: nodes are unknown");
        topology_unref(topology);
        topology = recording_new_topology(file->reader);
        err = topology ? 0 : -ENOMEM;
    }
    if (!err)
        err = host->set_topology(host->context, topology);
    topology_unref(topology);
    return err;
}
