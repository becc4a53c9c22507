#include "agent/collect/attribution/cgroup_paths.h"

#include <stdlib.h>
#include <string.h>

#include "agent/base/clock.h"
#include "collectors/base/macros.h"
#include "collectors/host/cgroup_hierarchy.h"

#define MAX_PATH_BYTES ((size_t)16 * 1024 * 1024)
/* Walking may take a fiftieth of our time. */
#define REST_PER_WALK 50
#define SLACK_ENTRIES 512

struct cgroup_path {
    int64_t seen_ns;
    int64_t missed_ns; /* when a walk first found it gone, or 0 */
    char path[];
};

/* Drops those gone since `gone_ns`, or not seen since `seen_ns`. */
static void forget(struct cgroup_paths *paths, int64_t gone_ns, int64_t seen_ns)
{
    map_foreach (struct cgroup_path, entry, &paths->by_id) {
        if (entry->seen_ns < seen_ns || (entry->missed_ns && entry->missed_ns < gone_ns)) {
            paths->path_bytes -= strlen(entry->path);
            map_remove(&paths->by_id, entry);
        }
    }
}

static bool is_full(const struct cgroup_paths *paths)
{
    return paths->by_id.count == CGROUP_PATHS_LIMIT || paths->path_bytes >= MAX_PATH_BYTES;
}

void cgroup_paths_add(struct cgroup_paths *paths, uint64_t id, const char *path)
{
    struct cgroup_path *entry = map_find(&paths->by_id, &id, sizeof(id));
    size_t length = strlen(path);

    if (!entry && !is_full(paths) &&
        (entry = map_insert(&paths->by_id, &id, sizeof(id), sizeof(*entry) + length + 1))) {
        memcpy(entry->path, path, length + 1);
        paths->path_bytes += length;
    }
    if (entry)
        entry->seen_ns = paths->now_ns;
}

static bool add_walked(void *paths, uint64_t id, const char *path)
{
    cgroup_paths_add(paths, id, path);
    return true;
}

static void walk(struct cgroup_paths *paths)
{
    int64_t start_ns = clock_now().monotonic_ns;

    if (!paths->mount)
        paths->mount = hierarchy_find(paths->roots);
    if (paths->mount)
        hierarchy_walk(paths->mount, add_walked, paths);
    map_foreach (struct cgroup_path, entry, &paths->by_id) {
        if (entry->seen_ns == paths->now_ns)
            entry->missed_ns = 0;
        else if (!entry->missed_ns)
            entry->missed_ns = paths->now_ns;
    }
    paths->walked_ns = paths->now_ns;
    paths->next_walk_ns = start_ns + REST_PER_WALK * (clock_now().monotonic_ns - start_ns);
    paths->count_after_walk = paths->by_id.count;
}

void cgroup_paths_begin(struct cgroup_paths *paths, int64_t now_ns)
{
    paths->now_ns = now_ns;
    forget(paths, now_ns - paths->grace_ns, is_full(paths) ? now_ns - paths->grace_ns : 0);
    if (paths->count_after_walk > paths->by_id.count)
        paths->count_after_walk = paths->by_id.count;
    if (paths->roots && now_ns >= paths->next_walk_ns &&
        (!paths->walked_ns || paths->by_id.count > paths->count_after_walk + SLACK_ENTRIES))
        walk(paths);
}

bool cgroup_paths_find(struct cgroup_paths *paths, uint64_t id, const char **path)
{
    const struct cgroup_path *entry = map_find(&paths->by_id, &id, sizeof(id));

    *path = entry ? entry->path : NULL;
    if (entry || !paths->roots || paths->walked_ns == paths->now_ns)
        return true;
    if (paths->now_ns < paths->next_walk_ns)
        return false;
    walk(paths);
    return cgroup_paths_find(paths, id, path);
}

bool cgroup_paths_has_path(const struct cgroup_paths *paths, const char *path)
{
    return !paths->roots || (paths->mount && file_exists("%s%s", paths->mount, path));
}

void cgroup_paths_free(struct cgroup_paths *paths)
{
    map_free(&paths->by_id);
    free(paths->mount);
}
