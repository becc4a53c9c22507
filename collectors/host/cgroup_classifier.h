/* What a cgroup's path says about who runs in it. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

#define FOLD_PATTERN_COUNT 10
#define FOLD_ID_SIZE 128

enum group_type {
    GROUP_OTHER,
    GROUP_POD,
    GROUP_VM,
    GROUP_JOB,
    GROUP_CONTAINER,
    GROUP_UNIT,
    GROUP_TYPE_COUNT
};

struct folder {
    regex_t patterns[FOLD_PATTERN_COUNT];
    size_t count;
};

struct fold {
    enum group_type type;
    size_t length;         /* of the start of the path that is the group */
    char id[FOLD_ID_SIZE]; /* a pod's uid, a VM's name or a job's id; any bytes */
};

/* False if there is no memory. Free it either way. */
bool folder_init(struct folder *folder);
struct fold folder_fold(const struct folder *folder, const char *path);
void folder_free(struct folder *folder);

const char *group_type_name(enum group_type type);
