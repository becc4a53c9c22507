/* The path of each cgroup id, from the kernel's records and from walking the hierarchy. */
#pragma once

#include "collectors/host/files.h"

#define DIRECTORY_LIMIT 65536

struct directory {
    const struct roots *roots; /* NULL for a recording */
    int64_t grace_ns;          /* how long the samples of a removed cgroup can still come */

    struct directory_entry *entries;
    size_t count, capacity, sorted_count, path_bytes;
    char *mount;
    int64_t now_ns, walked_ns, next_walk_ns;
    size_t count_after_walk;
};

/* Call it before each batch of ids, with a time that is not 0. It forgets what is long gone. */
void directory_begin(struct directory *directory, int64_t now_ns);
void directory_add(struct directory *directory, uint64_t id, const char *path);

/* Sets `path`, to NULL if the id is nowhere. False if that cannot be told yet. */
bool directory_find(struct directory *directory, uint64_t id, const char **path);
bool directory_has_path(const struct directory *directory, const char *path);
void directory_free(struct directory *directory);
