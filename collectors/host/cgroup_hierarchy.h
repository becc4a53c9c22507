/* The cgroup hierarchy whose ids perf samples carry: the one with the perf_event controller. */
#pragma once

#include "collectors/host/files.h"

/* It bounds a walk on a host that leaks cgroups. */
#define HIERARCHY_MAX_CGROUPS 200000

/* Where it is mounted, or NULL. The caller frees it. */
char *hierarchy_find(const struct roots *roots);
/* The same for the hierarchy of any controller. */
char *hierarchy_find_controller(const struct roots *roots, const char *controller,
                                bool *is_version_1);

/* Visits each cgroup with its id and its path from "/", until `visit` returns false. */
void hierarchy_walk(const char *mount, bool (*visit)(void *context, uint64_t id, const char *path),
                    void *context);

/* The path of a process's cgroup, or NULL. `pid` may be "self". The caller frees it. */
char *hierarchy_path_of(const char *procfs, const char *pid);
