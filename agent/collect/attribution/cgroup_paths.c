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
    uint64_t id;
    int64_t seen_ns;
    int64_t missed_ns; /* when a walk first found it gone, or 0 */
    char *path;
};

static int by_id(const void *left, const void *right)
{
    uint64_t a = ((const struct cgroup_path *)left)->id,
             b = ((const struct cgroup_path *)right)->id;

    return (a > b) - (a < b);
}

static struct cgroup_path *find_sorted(const struct cgroup_paths *paths, uint64_t id)
{
    return paths->sorted_count ? bsearch(&(struct cgroup_path){.id = id}, paths->entries,
                                         paths->sorted_count, sizeof(*paths->entries), by_id)
                               : NULL;
}

/* Sorts them, and drops repeats and those gone since `gone_ns` or not seen since `seen_ns`. */
static void tidy(struct cgroup_paths *paths, int64_t gone_ns, int64_t seen_ns)
{
    size_t kept = 0;

    if (paths->sorted_count < paths->count)
        qsort(paths->entries, paths->count, sizeof(*paths->entries), by_id);
    for (size_t i = 0; i < paths->count; i++) {
        struct cgroup_path entry = paths->entries[i];

        if ((kept && paths->entries[kept - 1].id == entry.id) || entry.seen_ns < seen_ns ||
            (entry.missed_ns && entry.missed_ns < gone_ns)) {
            paths->path_bytes -= strlen(entry.path);
            free(entry.path);
        } else {
            paths->entries[kept++] = entry;
        }
    }
    paths->count = paths->sorted_count = kept;
}

static bool is_full(const struct cgroup_paths *paths)
{
    return paths->count == CGROUP_PATHS_LIMIT || paths->path_bytes >= MAX_PATH_BYTES;
}

void cgroup_paths_add(struct cgroup_paths *paths, uint64_t id, const char *path)
{
    struct cgroup_path *known = find_sorted(paths, id);

    if (known) {
        known->seen_ns = paths->now_ns;
        return;
    }
    if (is_full(paths))
        return;
    if (paths->count == paths->capacity) {
        void *entries =
            reallocarray(paths->entries, 2 * paths->capacity + 64, sizeof(*paths->entries));

        if (!entries)
            return;
        paths->entries = entries;
        paths->capacity = 2 * paths->capacity + 64;
    }

    char *copy = strdup(path);

    if (copy) {
        paths->entries[paths->count++] = (struct cgroup_path){id, paths->now_ns, 0, copy};
        paths->path_bytes += strlen(copy);
    }
}

static bool add_walked(void *paths, uint64_t id, const char *path)
{
    cgroup_paths_add(paths, id, path);
    return true;
}

static void walk(struct cgroup_paths *paths)
{
    int64_t start_ns = clock_now().monotonic_ns;

    tidy(paths, 0, 0);
    if (!paths->mount)
        paths->mount = hierarchy_find(paths->roots);
    if (paths->mount)
        hierarchy_walk(paths->mount, add_walked, paths);
    for (size_t i = 0; i < paths->count; i++) {
        struct cgroup_path *entry = &paths->entries[i];

        if (entry->seen_ns == paths->now_ns)
            entry->missed_ns = 0;
        else if (!entry->missed_ns)
            entry->missed_ns = paths->now_ns;
    }
    paths->walked_ns = paths->now_ns;
    paths->next_walk_ns = start_ns + REST_PER_WALK * (clock_now().monotonic_ns - start_ns);
    paths->count_after_walk = paths->count;
}

void cgroup_paths_begin(struct cgroup_paths *paths, int64_t now_ns)
{
    paths->now_ns = now_ns;
    tidy(paths, now_ns - paths->grace_ns, is_full(paths) ? now_ns - paths->grace_ns : 0);
    if (paths->count_after_walk > paths->count)
        paths->count_after_walk = paths->count;
    if (paths->roots && now_ns >= paths->next_walk_ns &&
        (!paths->walked_ns || paths->count > paths->count_after_walk + SLACK_ENTRIES))
        walk(paths);
}

bool cgroup_paths_find(struct cgroup_paths *paths, uint64_t id, const char **path)
{
    if (paths->sorted_count < paths->count)
        tidy(paths, 0, 0);

    const struct cgroup_path *entry = find_sorted(paths, id);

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
    tidy(paths, 0, INT64_MAX);
    free(paths->entries);
    free(paths->mount);
    *paths = (struct cgroup_paths){.roots = paths->roots, .grace_ns = paths->grace_ns};
}
