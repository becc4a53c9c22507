/* The threads of a process and of its descendants. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct tasks {
    int32_t *ids; /* the caller frees them */
    size_t count;
};

/* Returns 0, -ESRCH or -ENOMEM. */
int tasks_of_tree(struct tasks *tasks, const char *procfs, int32_t pid);
