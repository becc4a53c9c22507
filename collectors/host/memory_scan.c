#include "collectors/host/memory_scan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int add_node_blocks(struct topology *topology, const char *sysfs, uint16_t node,
                           uint64_t block_bytes)
{
    DIR *folder =
        file_open_folder("%s/devices/system/node/node%d", sysfs, topology->nodes[node].id);
    int err = 0;

    if (!folder)
        return errno == ENOENT ? 0 : -errno;
    for (const struct dirent *entry; !err && (entry = readdir(folder));) {
        uint32_t block;

        if (file_name_number(entry->d_name, "memory", &block))
            err = memory_map_add(&topology->memory, block * block_bytes, (block + 1) * block_bytes,
                                 node);
    }
    closedir(folder);
    return err;
}

static int add_blocks(struct topology *topology, const char *sysfs)
{
    int64_t block_bytes = 0;
    int err =
        file_read_number(&block_bytes, 16, "%s/devices/system/memory/block_size_bytes", sysfs);

    if (err == -ENOENT || err == -EINVAL)
        return 0;
    for (uint16_t node = 1; node < topology->node_count && !err; node++)
        if (topology->nodes[node].present)
            err = add_node_blocks(topology, sysfs, node, (uint64_t)block_bytes);
    return err;
}

static bool take_number(const char *line, const char *key, uint64_t *value)
{
    line += strspn(line, " ");
    if (strncmp(line, key, strlen(key)) != 0)
        return false;
    *value = strtoull(line + strlen(key), NULL, 10);
    return true;
}

static int add_zones(struct topology *topology, const char *procfs)
{
    FILE *file = file_open("%s/zoneinfo", procfs);
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t id = 0, spanned = 0, start = 0;
    char *line = NULL;
    size_t capacity = 0;
    int err = 0;

    if (!file)
        return errno == ENOENT ? 0 : -errno;
    while (!err && getline(&line, &capacity, file) > 0) {
        take_number(line, "Node ", &id);
        take_number(line, "spanned ", &spanned);
        if (take_number(line, "start_pfn:", &start))
            err = memory_map_add(&topology->memory, start * page_bytes,
                                 (start + spanned) * page_bytes,
                                 topology_find_node(topology, (int32_t)id));
    }
    free(line);
    fclose(file);
    return err;
}

int memory_scan(struct topology *topology, const struct roots *roots)
{
    int err = add_blocks(topology, roots->sysfs);

    /* Kernels without memory hotplug list no blocks. */
    if (!err && !topology->memory.count) {
        uint16_t owner = topology_sole_memory_node(topology);

        err = owner != NODE_UNKNOWN ? memory_map_add(&topology->memory, 0, UINT64_MAX, owner)
                                    : add_zones(topology, roots->procfs);
    }
    return err ? err : memory_map_finish(&topology->memory);
}
