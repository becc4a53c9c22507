/* The room on each node and in each L3 cache, and the kernel's settings that move pages. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"
#include "collectors/base/macros.h"
#include "collectors/host/cgroup_hierarchy.h"
#include "collectors/placement/counters.h"

#define CACHE_FOLDER "%s/devices/system/cpu/cpu%u/cache/index%u"
#define NODE_FOLDER "%s/devices/system/node/node%d"
#define CACHE_INDEXES 6

static void find_mount(struct cgroup_mount *mount, const struct roots *roots,
                       const char *controller)
{
    if (!mount->path)
        mount->path = hierarchy_find_controller(roots, controller, &mount->is_version_1);
}

static void read_cache_of(struct placement_reader *reader, uint32_t cpu)
{
    for (unsigned index = 0; index < CACHE_INDEXES; index++) {
        struct cpuset sharers = {0};
        int64_t level = 0;

        file_read_number(&level, 10, CACHE_FOLDER "/level", reader->roots->sysfs, cpu, index);
        if (level != 3)
            continue;

        char *list = file_read(CACHE_FOLDER "/shared_cpu_list", reader->roots->sysfs, cpu, index);

        if (list && cpuset_add_list(&sharers, list))
            cpuset_foreach (sharer, &sharers)
                if (sharer < reader->cpu_end)
                    reader->cache_of_cpu[sharer] = cpu + 1;
        free(list);
    }
}

static bool read_caches(struct placement_reader *reader, const struct topology *topology)
{
    if (reader->cache_of_cpu &&
        memcmp(&reader->online, &topology->online, sizeof(reader->online)) == 0)
        return true;
    free(reader->cache_of_cpu);
    reader->online = topology->online;
    reader->cpu_end = cpuset_end(&topology->online);
    reader->cache_of_cpu = calloc(reader->cpu_end + 1, sizeof(*reader->cache_of_cpu));
    cpuset_foreach (cpu, &topology->online)
        if (reader->cache_of_cpu && !reader->cache_of_cpu[cpu])
            read_cache_of(reader, cpu);
    return reader->cache_of_cpu != NULL;
}

struct load {
    const struct cpu_busy *before, *now;
    double elapsed_ns;
};

static double idle_share(const struct load *load, uint32_t cpu)
{
    uint64_t before_ns, now_ns;

    if (!cpu_busy_get(load->before, cpu, &before_ns) || !cpu_busy_get(load->now, cpu, &now_ns) ||
        now_ns < before_ns || load->elapsed_ns <= 0)
        return NAN;
    return fmax(0, 1 - (double)(now_ns - before_ns) / load->elapsed_ns);
}

static struct cpu_pool pool_of(int32_t node, const struct cpuset *cpus, const struct load *load)
{
    struct cpu_pool pool = {node, .cpus = cpuset_count(cpus)};
    FILE *list = fmemopen(pool.list, sizeof(pool.list), "w");

    cpuset_foreach (cpu, cpus)
        pool.idle_cpus += idle_share(load, cpu);
    if (list) {
        cpuset_print(cpus, list);
        fclose(list);
    }
    if (strnlen(pool.list, sizeof(pool.list)) >= sizeof(pool.list) - 1)
        memset(pool.list, 0, sizeof(pool.list));
    return pool;
}

/* An L3 that spans nodes, as with Intel's SNC, counts once in each. */
static bool add_caches(const struct placement_reader *reader, struct placement *placement,
                       int32_t node, struct cpuset *left, const struct load *load)
{
    for (uint32_t first; (first = cpuset_next(left, 0)) < CPUSET_LIMIT;) {
        struct cpuset cpus = {0};

        cpuset_foreach (cpu, left)
            if (reader->cache_of_cpu[cpu] == reader->cache_of_cpu[first])
                cpuset_add(&cpus, cpu);
        cpuset_subtract(left, &cpus);
        if (!reader->cache_of_cpu[first])
            continue;

        struct cpu_pool *cache = ARRAY_APPEND(placement->caches, placement->cache_count);

        if (!cache)
            return false;
        *cache = pool_of(node, &cpus, load);
    }
    return true;
}

static bool add_node(struct placement_reader *reader, struct placement *placement,
                     const struct topology *topology, uint16_t index, const struct load *load)
{
    struct node_placement *node = ARRAY_APPEND(placement->nodes, placement->node_count);
    int32_t id = topology->nodes[index].id;
    struct cpuset cpus = {0};
    char name[32];

    if (!node)
        return false;
    cpuset_foreach (cpu, &topology->online)
        if (topology_cpu_node(topology, cpu) == index && !cpuset_has(&topology->isolated, cpu))
            cpuset_add(&cpus, cpu);

    char *memory = file_read(NODE_FOLDER "/meminfo", reader->roots->sysfs, id);
    char *allocations = file_read(NODE_FOLDER "/numastat", reader->roots->sysfs, id);

    snprintf(name, sizeof(name), "numa_foreign %d", id);
    *node = (struct node_placement){
        pool_of(id, &cpus, load),
        1024 * (number_after(memory, "MemFree:") + number_after(memory, "Inactive(file):")),
        counter_rate(reader, name, number_after(allocations, "numa_foreign"))};
    free(memory);
    free(allocations);
    return add_caches(reader, placement, id, &cpus, load);
}

static enum huge_pages huge_pages_of(const char *choices)
{
    if (!choices)
        return HUGE_PAGES_UNKNOWN;
    if (strstr(choices, "[always]"))
        return HUGE_PAGES_ALWAYS;
    return strstr(choices, "[madvise]") ? HUGE_PAGES_MADVISE : HUGE_PAGES_NEVER;
}

static struct placement_settings read_settings(struct placement_reader *reader)
{
    const struct roots *roots = reader->roots;
    char *counts = file_read("%s/vmstat", roots->procfs);
    char *demotion = file_read("%s/kernel/mm/numa/demotion_enabled", roots->sysfs);
    char *huge_pages = file_read("%s/kernel/mm/transparent_hugepage/enabled", roots->sysfs);
    int64_t balancing = 0;

    file_read_number(&balancing, 10, "%s/sys/kernel/numa_balancing", roots->procfs);

    struct placement_settings settings = {
        (uint32_t)balancing,
        demotion && strcmp(demotion, "true") == 0,
        huge_pages_of(huge_pages),
        reader->tasks.is_version_1                                   ? CGROUPS_LEGACY
        : reader->cpuset.is_version_1 || reader->memory.is_version_1 ? CGROUPS_HYBRID
                                                                     : CGROUPS_UNIFIED,
        counter_rate(reader, "migrated", number_after(counts, "numa_pages_migrated")),
        counter_rate(reader, "stalls", number_after(counts, "compact_stall"))};

    free(counts);
    free(demotion);
    free(huge_pages);
    return settings;
}

struct placement *placement_read_host(struct placement_reader *reader,
                                      const struct topology *topology, int64_t now_ns,
                                      int64_t now_wall_ns)
{
    struct placement *placement = placement_new(now_wall_ns);
    struct cpu_busy before = reader->busy;
    const struct load load = {&before, &reader->busy, (double)(now_ns - reader->read_ns)};
    bool is_whole = placement && read_caches(reader, topology);

    counters_forget_stale(reader);
    reader->read_ns = now_ns;
    reader->busy = (struct cpu_busy){0};
    cpu_busy_read(&reader->busy, reader->roots->procfs, topology->cpu_end);
    find_mount(&reader->tasks, reader->roots, "perf_event");
    find_mount(&reader->memory, reader->roots, "memory");
    find_mount(&reader->cpuset, reader->roots, "cpuset");
    find_mount(&reader->usage, reader->roots, "cpuacct");

    for (uint16_t index = 0; is_whole && index < topology->node_count; index++)
        is_whole = !node_type(&topology->nodes[index]) ||
                   add_node(reader, placement, topology, index, &load);
    cpu_busy_free(&before);
    if (!is_whole) {
        placement_unref(placement);
        return NULL;
    }
    placement->settings = read_settings(reader);
    return placement;
}

void placement_reader_free(struct placement_reader *reader)
{
    cpu_busy_free(&reader->busy);
    map_free(&reader->counters);
    free(reader->tasks.path);
    free(reader->memory.path);
    free(reader->cpuset.path);
    free(reader->usage.path);
    free(reader->cache_of_cpu);
}
