/* Reads placement facts from sysfs, procfs and the cgroups. It walks no page table. It may block.
 */
#pragma once

#include "collectors/api/placement.h"
#include "collectors/host/cpu_busy.h"
#include "collectors/host/files.h"
#include "collectors/host/topology.h"

struct cgroup_mount {
    char *path; /* or NULL */
    bool is_version_1;
};

/* Set the first in a zeroed one. Rates need two readings, so the first has none. */
struct placement_reader {
    const struct roots *roots;
    int64_t read_ns; /* monotonic; of the reading that is being taken */
    struct cpu_busy busy;
    struct map counters; /* what each held at the last reading, by name */

    struct cgroup_mount tasks, memory, cpuset, usage;
    struct cpuset online;   /* when the caches were read */
    uint32_t *cache_of_cpu; /* the lowest CPU of its L3, plus 1; or 0 */
    uint32_t cpu_end;
};

/* Starts a reading with the facts of the host. NULL if there is no memory. */
struct placement *placement_read_host(struct placement_reader *reader,
                                      const struct topology *topology, int64_t now_ns,
                                      int64_t now_wall_ns);
/* Adds the cgroup of that path, unless it is gone or the root. False if there is no memory. */
bool placement_read_group(struct placement_reader *reader, struct placement *placement,
                          const struct topology *topology, const char *path, bool is_costliest);
void placement_reader_free(struct placement_reader *reader);
