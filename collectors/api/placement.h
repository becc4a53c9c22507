/*
 * Where groups may run and where their memory lies, and what room the nodes have. Immutable once it
 * has been read, and shared by reference count. A number that is not known is NaN.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "collectors/base/map.h"

#define PLACEMENT_COSTLIEST_GROUPS 32
/* A merge keeps those that were read last. */
#define PLACEMENT_GROUP_LIMIT 256
#define CPU_LIST_SIZE 128

/* The CPUs of a node or of an L3 cache that are online and not isolated. */
struct cpu_pool {
    int32_t node;
    uint32_t cpus;
    double idle_cpus;
    char list[CPU_LIST_SIZE]; /* such as "0-7,64-71"; "" if it does not fit */
};

struct node_placement {
    struct cpu_pool pool;
    double available_bytes;          /* free, or inactive page cache */
    double foreign_pages_per_second; /* wanted here, and allocated elsewhere */
};

/* What a group has mapped on one node, in bytes. */
struct resident {
    int32_t node;
    uint64_t anonymous, shared, file;
};

struct group_placement {
    int64_t read_wall_ns;
    double busy_cpus;
    /* What it may use. A node is a bit, by its id, and each of the three is 0 if it is not known.
     */
    uint64_t cpu_nodes, memory_nodes;
    uint32_t caches;
    bool has_cpuset; /* of its own, in version 2 */
    bool is_pinned;  /* a device holds some of its pages */
    bool is_costliest;
    size_t resident_count;
    struct resident resident[];
};

enum huge_pages {
    HUGE_PAGES_UNKNOWN,
    HUGE_PAGES_NEVER,
    HUGE_PAGES_MADVISE,
    HUGE_PAGES_ALWAYS
};
/* With the second, only the controllers are of version 1. */
enum cgroup_layout {
    CGROUPS_UNIFIED,
    CGROUPS_HYBRID,
    CGROUPS_LEGACY
};
/* The bits of kernel.numa_balancing. */
enum {
    BALANCES_NODES = 1,
    BALANCES_TIERS = 2
};

struct placement_settings {
    uint32_t numa_balancing;
    bool demotes_pages;
    enum huge_pages huge_pages;
    enum cgroup_layout cgroups;
    double migrated_pages_per_second, compaction_stalls_per_second;
};

struct placement {
    atomic_uint references;
    int64_t read_wall_ns;
    struct placement_settings settings;
    struct node_placement *nodes;
    size_t node_count;
    struct cpu_pool *caches;
    size_t cache_count;
    struct map groups; /* of struct group_placement, by label */
};

/* An empty one, or NULL. */
struct placement *placement_new(int64_t read_wall_ns);
/* Each takes NULL. */
struct placement *placement_ref(struct placement *placement);
void placement_unref(struct placement *placement);

/* Copies it, unless the label is taken. False if there is no memory. */
bool placement_add_group(struct placement *placement, const char *label,
                         const struct group_placement *group, const struct resident *resident);

/*
 * Replaces `*sum` with the latest that is known of the host and of each group, but with the most
 * busy CPUs and the fewest idle ones. False without memory.
 */
bool placement_merge(struct placement **sum, struct placement *part);

/* Each takes NULL, and gives NULL if there is none. */
const struct group_placement *placement_find_group(const struct placement *placement,
                                                   const char *label);
const struct node_placement *placement_find_node(const struct placement *placement, int32_t id);

static inline double resident_bytes(const struct resident *resident)
{
    return (double)resident->anonymous + (double)resident->shared + (double)resident->file;
}

/* 0 for a node that a mask cannot hold. */
static inline uint64_t node_bit(int32_t id)
{
    return id >= 0 && id < 64 ? UINT64_C(1) << id : 0;
}
