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

struct directory_entry {
    uint64_t id;
    int64_t seen_ns;
    int64_t missed_ns; /* when a walk first found it gone, or 0 */
    char *path;
};

static int by_id(const void *left, const void *right)
{
    uint64_t a = ((const struct directory_entry *)left)->id,
             b = ((const struct directory_entry *)right)->id;

    return (a > b) - (a < b);
}

static struct directory_entry *find_sorted(const struct directory *directory, uint64_t id)
{
    return directory->sorted_count
               ? bsearch(&(struct directory_entry){.id = id}, directory->entries,
                         directory->sorted_count, sizeof(*directory->entries), by_id)
               : NULL;
}

/* Sorts them, and drops repeats and those gone since `gone_ns` or not seen since `seen_ns`. */
static void tidy(struct directory *directory, int64_t gone_ns, int64_t seen_ns)
{
    size_t kept = 0;

    if (directory->sorted_count < directory->count)
        qsort(directory->entries, directory->count, sizeof(*directory->entries), by_id);
    for (size_t i = 0; i < directory->count; i++) {
        struct directory_entry entry = directory->entries[i];

        if ((kept && directory->entries[kept - 1].id == entry.id) || entry.seen_ns < seen_ns ||
            (entry.missed_ns && entry.missed_ns < gone_ns)) {
            directory->path_bytes -= strlen(entry.path);
            free(entry.path);
        } else {
            directory->entries[kept++] = entry;
        }
    }
    directory->count = directory->sorted_count = kept;
}

static bool is_full(const struct directory *directory)
{
    return directory->count == DIRECTORY_LIMIT || directory->path_bytes >= MAX_PATH_BYTES;
}

void directory_add(struct directory *directory, uint64_t id, const char *path)
{
    struct directory_entry *known = find_sorted(directory, id);

    if (known) {
        known->seen_ns = directory->now_ns;
        return;
    }
    if (is_full(directory))
        return;
    if (directory->count == directory->capacity) {
        void *entries = reallocarray(directory->entries, 2 * directory->capacity + 64,
                                     sizeof(*directory->entries));

        if (!entries)
            return;
        directory->entries = entries;
        directory->capacity = 2 * directory->capacity + 64;
    }

    char *copy = strdup(path);

    if (copy) {
        directory->entries[directory->count++] =
            (struct directory_entry){id, directory->now_ns, 0, copy};
        directory->path_bytes += strlen(copy);
    }
}

static bool add_walked(void *directory, uint64_t id, const char *path)
{
    directory_add(directory, id, path);
    return true;
}

static void walk(struct directory *directory)
{
    int64_t start_ns = clock_now().monotonic_ns;

    tidy(directory, 0, 0);
    if (!directory->mount)
        directory->mount = hierarchy_find(directory->roots);
    if (directory->mount)
        hierarchy_walk(directory->mount, add_walked, directory);
    for (size_t i = 0; i < directory->count; i++) {
        struct directory_entry *entry = &directory->entries[i];

        if (entry->seen_ns == directory->now_ns)
            entry->missed_ns = 0;
        else if (!entry->missed_ns)
            entry->missed_ns = directory->now_ns;
    }
    directory->walked_ns = directory->now_ns;
    directory->next_walk_ns = start_ns + REST_PER_WALK * (clock_now().monotonic_ns - start_ns);
    directory->count_after_walk = directory->count;
}

void directory_begin(struct directory *directory, int64_t now_ns)
{
    directory->now_ns = now_ns;
    tidy(directory, now_ns - directory->grace_ns,
         is_full(directory) ? now_ns - directory->grace_ns : 0);
    if (directory->count_after_walk > directory->count)
        directory->count_after_walk = directory->count;
    if (directory->roots && now_ns >= directory->next_walk_ns &&
        (!directory->walked_ns || directory->count > directory->count_after_walk + SLACK_ENTRIES))
        walk(directory);
}

bool directory_find(struct directory *directory, uint64_t id, const char **path)
{
    if (directory->sorted_count < directory->count)
        tidy(directory, 0, 0);

    const struct directory_entry *entry = find_sorted(directory, id);

    *path = entry ? entry->path : NULL;
    if (entry || !directory->roots || directory->walked_ns == directory->now_ns)
        return true;
    if (directory->now_ns < directory->next_walk_ns)
        return false;
    walk(directory);
    return directory_find(directory, id, path);
}

bool directory_has_path(const struct directory *directory, const char *path)
{
    return !directory->roots || (directory->mount && file_exists("%s%s", directory->mount, path));
}

void directory_free(struct directory *directory)
{
    tidy(directory, 0, INT64_MAX);
    free(directory->entries);
    free(directory->mount);
    *directory = (struct directory){.roots = directory->roots, .grace_ns = directory->grace_ns};
}
