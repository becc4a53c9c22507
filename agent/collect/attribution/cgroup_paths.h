/* The path of each cgroup id, from the kernel's records and from walking the hierarchy. */
#pragma once

#include "collectors/base/map.h"
#include "collectors/host/files.h"

#define CGROUP_PATHS_LIMIT 65536

struct cgroup_paths {
    const struct roots *roots; /* NULL for a recording */
    int64_t grace_ns;          /* how long the samples of a removed cgroup can still come */

    struct map by_id;
    size_t path_bytes;
    char *mount;
    int64_t now_ns, walked_ns, next_walk_ns;
    size_t count_after_walk;
};

/* Call it before each batch of ids, with a time that is not 0. It forgets what is long gone. */
void cgroup_paths_begin(struct cgroup_paths *paths, int64_t now_ns);
void cgroup_paths_add(struct cgroup_paths *paths, uint64_t id, const char *path);

/* Sets `path`, to NULL if the id is nowhere. False if that cannot be told yet. */
bool cgroup_paths_find(struct cgroup_paths *paths, uint64_t id, const char **path);
bool cgroup_paths_has_path(const struct cgroup_paths *paths, const char *path);
void cgroup_paths_free(struct cgroup_paths *paths);
