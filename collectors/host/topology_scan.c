#include "collectors/host/topology_scan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/host/memory_scan.h"

#define CPU_FOLDER "%s/devices/system/cpu"
#define NODE_FOLDER "%s/devices/system/node"

/* The nodes that exist now, by rising id, which is the order of a `distance` file. */
struct node_list {
    int32_t ids[NODE_LIMIT];
    size_t count;
    bool implied; /* a kernel without NUMA has no folder: all is node 0 */
};

/* A file that is missing tells nothing. Any other failure must not pass for a change. */
static int unless_missing(int err)
{
    return err == -ENOENT || err == -EINVAL ? 0 : err;
}

static int read_cpu_list(struct cpuset *set, const char *sysfs, const char *name)
{
    char *text = file_read(CPU_FOLDER "/%s", sysfs, name);

    if (!text)
        return -errno;

    bool valid = cpuset_add_list(set, text);

    free(text);
    return valid ? 0 : -EINVAL;
}

static int read_cpus(struct topology *topology, const char *sysfs)
{
    int err = read_cpu_list(&topology->online, sysfs, "online");

    if (!err)
        err = unless_missing(read_cpu_list(&topology->isolated, sysfs, "isolated"));
    if (!err)
        err = unless_missing(read_cpu_list(&topology->isolated, sysfs, "nohz_full"));
    return err;
}

static int by_id(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

static int list_nodes(struct node_list *list, const char *sysfs)
{
    DIR *folder = file_open_folder(NODE_FOLDER, sysfs);
    uint32_t id;

    if (!folder && errno != ENOENT)
        return -errno;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (file_name_number(entry->d_name, "node", &id) && list->count < NODE_LIMIT)
            list->ids[list->count++] = (int32_t)id;
    if (folder)
        closedir(folder);
    list->implied = list->count == 0;
    if (list->implied)
        list->ids[list->count++] = 0;
    qsort(list->ids, list->count, sizeof(list->ids[0]), by_id);
    return 0;
}

static uint64_t meminfo_bytes(const char *meminfo, const char *key)
{
    const char *at = strstr(meminfo, key);

    return at ? strtoull(at + strlen(key), NULL, 10) * 1024 : 0;
}

static int read_memory_size(struct node *node, const struct roots *roots, bool implied)
{
    char *meminfo = implied ? file_read("%s/meminfo", roots->procfs)
                            : file_read(NODE_FOLDER "/node%d/meminfo", roots->sysfs, node->id);

    if (!meminfo) {
        node->has_memory = true; /* as most nodes do */
        return unless_missing(-errno);
    }
    node->total_bytes = meminfo_bytes(meminfo, "MemTotal:");
    node->free_bytes = meminfo_bytes(meminfo, "MemFree:");
    node->has_memory = node->total_bytes > 0;
    free(meminfo);
    return 0;
}

static int read_node_cpus(struct cpuset *cpus, const char *sysfs, int32_t id)
{
    char *mask = file_read(NODE_FOLDER "/node%d/cpumap", sysfs, id);

    if (!mask)
        return unless_missing(-errno);

    bool valid = cpuset_add_mask(cpus, mask);

    free(mask);
    return valid ? 0 : -EINVAL;
}

static int read_nodes(struct topology *topology, const struct roots *roots,
                      const struct node_list *list)
{
    uint32_t cpu_end = cpuset_end(&topology->online);
    uint16_t *claims = calloc(cpu_end + 1, sizeof(*claims));
    int err = claims ? 0 : -ENOMEM;

    for (size_t i = 0; i < list->count && !err; i++) {
        int index = topology_add_node(topology, list->ids[i]);
        struct cpuset cpus = {0};

        err = index < 0 ? index : read_memory_size(&topology->nodes[index], roots, list->implied);
        if (!err)
            err = read_node_cpus(&cpus, roots->sysfs, list->ids[i]);
        if (!err)
            topology_claim_cpus(claims, cpu_end, list->implied ? &topology->online : &cpus,
                                (uint16_t)index);
    }
    if (!err)
        err = topology_place_cpus(topology, claims, cpu_end);
    free(claims);
    return err;
}

static int read_sockets(struct topology *topology, const char *sysfs)
{
    int32_t *sockets = calloc(topology->cpu_end + 1, sizeof(*sockets));
    int err = sockets ? 0 : -ENOMEM;

    for (uint32_t cpu = 0; cpu < topology->cpu_end && !err; cpu++) {
        int64_t socket = ID_UNKNOWN;

        if (cpuset_has(&topology->online, cpu))
            err = unless_missing(file_read_number(
                &socket, 10, CPU_FOLDER "/cpu%u/topology/physical_package_id", sysfs, cpu));
        sockets[cpu] = (int32_t)socket;
    }
    if (!err)
        topology_place_sockets(topology, sockets, topology->cpu_end);
    free(sockets);
    return err;
}

static void take_distances(struct topology *topology, const struct node_list *list, int32_t from,
                           char *text)
{
    uint8_t *row =
        topology->distances + (size_t)topology_find_node(topology, from) * topology->node_count;
    size_t column = 0;

    for (; *text && column < list->count; column++)
        row[topology_find_node(topology, list->ids[column])] = (uint8_t)strtoul(text, &text, 10);
    /* With a column too many or too few there is no telling which is whose. */
    if (*text || column < list->count)
        memset(row, 0, topology->node_count);
}

static int read_distances(struct topology *topology, const char *sysfs,
                          const struct node_list *list)
{
    int err = 0;

    for (size_t i = 0; i < list->count && !err; i++) {
        char *text = file_read(NODE_FOLDER "/node%d/distance", sysfs, list->ids[i]);

        if (text)
            take_distances(topology, list, list->ids[i], text);
        else
            err = unless_missing(-errno);
        free(text);
    }
    return err;
}

static bool same_shape(const struct topology *now, const struct topology *before)
{
    if (!before || !before->distances || now->node_count != before->node_count ||
        memcmp(&now->online, &before->online, sizeof(now->online)) != 0)
        return false;
    for (uint16_t i = 0; i < now->node_count; i++) {
        const struct node *a = &now->nodes[i], *b = &before->nodes[i];

        if (a->present != b->present || a->cpu_count != b->cpu_count ||
            a->total_bytes != b->total_bytes)
            return false;
    }
    return true;
}

static int read_slow_parts(struct topology *topology, const struct roots *roots,
                           const struct cpu_model *cpu, const struct node_list *list,
                           const struct topology *previous)
{
    size_t distance_count = (size_t)topology->node_count * topology->node_count;

    topology->distances = calloc(distance_count, 1);
    if (!topology->distances)
        return -ENOMEM;
    if (same_shape(topology, previous)) {
        topology->socket_count = previous->socket_count;
        memcpy(topology->distances, previous->distances, distance_count);
        return memory_map_copy(&topology->memory, &previous->memory);
    }

    int err = read_sockets(topology, roots->sysfs);

    if (!err)
        err = read_distances(topology, roots->sysfs, list);
    topology->memory.encryption_mask = cpu_model_encryption_mask(cpu);
    return err ? err : memory_scan(topology, roots);
}

int topology_scan(struct topology **out, const struct roots *roots, const struct cpu_model *cpu,
                  const struct topology *previous)
{
    struct topology *topology = topology_new(previous);
    struct node_list list = {.count = 0};
    int err = topology ? read_cpus(topology, roots->sysfs) : -ENOMEM;

    if (!err)
        err = list_nodes(&list, roots->sysfs);
    if (!err)
        err = read_nodes(topology, roots, &list);
    if (!err)
        err = read_slow_parts(topology, roots, cpu, &list, previous);
    if (err) {
        topology_unref(topology);
        return err;
    }
    *out = topology;
    return 0;
}

struct health topology_scan_health(const struct roots *roots, int err)
{
    if (!err)
        return HEALTH_OK;
    return health_make(HEALTH_FAILED, "unreadable", "mount sysfs, or point --path.sysfs at it",
                       "cannot read the CPUs and nodes under %s/devices/system: %s", roots->sysfs,
                       strerror(-err));
}
