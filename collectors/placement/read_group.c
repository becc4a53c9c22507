/* What one cgroup keeps on each node, and what it may use. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/base/array.h"
#include "collectors/base/macros.h"
#include "collectors/placement/counters.h"

/* A tenant may make any number of cgroups and processes. */
#define MAX_DEPTH 4
#define MAX_CHILDREN 16
#define MAX_PROCESSES 4
/* Less is the ring of a profiler or of io_uring. */
#define LEAST_PINNED_KB (64 * 1024)

/* NULL if the controller or the file is missing. */
static char *read_in(const struct cgroup_mount *mount, const char *path, const char *name)
{
    return mount->path ? file_read("%s%s/%s", mount->path, path, name) : NULL;
}

/* In a hybrid layout, the hierarchy of version 2 counts CPU time too, and has every group. */
static double cpu_seconds(const struct placement_reader *reader, const char *path)
{
    bool is_old = reader->tasks.is_version_1;
    char *text = is_old ? read_in(&reader->usage, path, "cpuacct.usage")
                        : read_in(&reader->tasks, path, "cpu.stat");
    double seconds = !text    ? NAN
                     : is_old ? (double)strtoull(text, NULL, 10) / 1e9
                              : number_after(text, "usage_usec") / 1e6;

    free(text);
    return seconds;
}

/* The number for a node in a line such as "anon N0=1 N1=2", or 0. */
static uint64_t on_node(const char *statistics, const char *key, int32_t node)
{
    const char *line = value_after(statistics, key);
    char name[16];

    snprintf(name, sizeof(name), "N%d", node);

    const char *value = value_after(line, name);

    return value && value < strchrnul(line, '\n') ? strtoull(value, NULL, 10) : 0;
}

static struct resident resident_on(const char *statistics, int32_t node, bool is_version_1)
{
    /* It does not tell which files are mapped, and counts shared memory as anonymous. */
    if (is_version_1)
        return (struct resident){node, .anonymous =
                                           (on_node(statistics, "hierarchical_anon", node) +
                                            on_node(statistics, "hierarchical_unevictable", node)) *
                                           (uint64_t)sysconf(_SC_PAGESIZE)};

    uint64_t mapped = on_node(statistics, "file_mapped", node),
             shared = on_node(statistics, "shmem", node);

    shared = shared < mapped ? shared : mapped;
    return (struct resident){
        node, on_node(statistics, "anon", node) + on_node(statistics, "hugetlb", node), shared,
        mapped - shared};
}

/* Moves down to the child that has used the most CPU time, if that is half of all. */
static bool descend(const struct placement_reader *reader, char path[PATH_MAX])
{
    DIR *folder = file_open_folder("%s%s", reader->tasks.path, path);
    char child[PATH_MAX], busiest[PATH_MAX] = "";
    double most = 0;
    unsigned count = 0;

    for (const struct dirent *entry; folder && count < MAX_CHILDREN && (entry = readdir(folder));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.' ||
            snprintf(child, sizeof(child), "%s/%s", path, entry->d_name) >= PATH_MAX)
            continue;
        count++;

        double seconds = cpu_seconds(reader, child);

        if (seconds > most) {
            most = seconds;
            memcpy(busiest, child, sizeof(child));
        }
    }
    if (folder)
        closedir(folder);
    if (!busiest[0] || most < cpu_seconds(reader, path) / 2)
        return false;
    memcpy(path, busiest, PATH_MAX);
    return true;
}

/* A list of nodes has the form of one of CPUs. */
struct allowed {
    struct cpuset cpus, nodes;
    bool is_pinned;
};

static void add_list(struct cpuset *set, const char *line)
{
    char *list = line ? strndup(line, strcspn(line, "\n")) : NULL;

    if (list)
        cpuset_add_list(set, list);
    free(list);
}

/* A process's status has its affinity too, which no file of a cgroup shows. */
static void read_processes(const struct placement_reader *reader, const char *path,
                           struct allowed *allowed)
{
    FILE *pids = file_open("%s%s/cgroup.procs", reader->tasks.path, path);
    char pid[24];

    for (unsigned i = 0; pids && i < MAX_PROCESSES && fgets(pid, sizeof(pid), pids); i++) {
        char *status = file_read("%s/%ld/status", reader->roots->procfs, strtol(pid, NULL, 10));
        /* The first line is a name that the process chooses. */
        const char *facts = status ? strchr(status, '\n') : NULL;

        add_list(&allowed->cpus, value_after(facts, "Cpus_allowed_list:"));
        add_list(&allowed->nodes, value_after(facts, "Mems_allowed_list:"));
        allowed->is_pinned |= number_after(facts, "VmPin:") >= LEAST_PINNED_KB;
        free(status);
    }
    if (pids)
        fclose(pids);
}

/* Where the controller is off, the nearest ancestor's limits hold. */
static void read_cpuset(const struct placement_reader *reader, char path[PATH_MAX],
                        struct allowed *allowed)
{
    bool is_old = reader->cpuset.is_version_1;

    for (char *end = strchr(path, '\0'); end && !cpuset_count(&allowed->cpus);
         end = strrchr(path, '/')) {
        *end = '\0';

        char *cpus = read_in(&reader->cpuset, path,
                             is_old ? "cpuset.effective_cpus" : "cpuset.cpus.effective");
        char *nodes = read_in(&reader->cpuset, path,
                              is_old ? "cpuset.effective_mems" : "cpuset.mems.effective");

        add_list(&allowed->cpus, cpus);
        add_list(&allowed->nodes, nodes);
        free(cpus);
        free(nodes);
    }
}

/* A pod's own cgroup is wider than those of its containers, so this asks the busiest leaf. */
static void read_allowed(const struct placement_reader *reader, const struct topology *topology,
                         const char *path, struct group_placement *group)
{
    struct allowed allowed = {0};
    struct cpuset caches = {0};
    char leaf[PATH_MAX];

    snprintf(leaf, sizeof(leaf), "%s", path);
    for (unsigned depth = 0; depth < MAX_DEPTH && descend(reader, leaf); depth++)
        continue;
    read_processes(reader, leaf, &allowed);
    read_cpuset(reader, leaf, &allowed);

    cpuset_intersect(&allowed.cpus, &reader->online);
    cpuset_foreach (cpu, &allowed.cpus) {
        group->cpu_nodes |= node_bit(topology->nodes[topology_cpu_node(topology, cpu)].id);
        if (reader->cache_of_cpu[cpu])
            cpuset_add(&caches, reader->cache_of_cpu[cpu] - 1);
    }
    group->memory_nodes = allowed.nodes.words[0];
    group->caches = cpuset_count(&caches);
    group->is_pinned = allowed.is_pinned;
}

bool placement_read_group(struct placement_reader *reader, struct placement *placement,
                          const struct topology *topology, const char *path, bool is_costliest)
{
    /* The root's statistics can take seconds to read. */
    if (path[0] != '/' || !path[1] || !reader->tasks.path ||
        !file_exists("%s%s", reader->tasks.path, path))
        return true;

    struct group_placement group = {
        placement->read_wall_ns, counter_rate(reader, path, cpu_seconds(reader, path)),
        .has_cpuset = file_exists("%s%s/cpuset.cpus.effective", reader->tasks.path, path),
        .is_costliest = is_costliest};
    char *statistics = read_in(&reader->memory, path, "memory.numa_stat");
    struct resident *resident = calloc(topology->node_count, sizeof(*resident));

    for (uint16_t i = 0; resident && statistics && i < topology->node_count; i++)
        if (topology->nodes[i].has_memory)
            resident[group.resident_count++] =
                resident_on(statistics, topology->nodes[i].id, reader->memory.is_version_1);
    read_allowed(reader, topology, path, &group);

    bool is_added = resident && placement_add_group(placement, path, &group, resident);

    free(statistics);
    free(resident);
    return is_added;
}
