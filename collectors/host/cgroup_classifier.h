/* What a cgroup's path says about who runs in it. */
#pragma once

#include <regex.h>
#include <stdbool.h>
#include <stddef.h>

#define CGROUP_PATTERN_COUNT 10
#define CGROUP_CLASS_ID_SIZE 128

enum group_type {
    GROUP_OTHER,
    GROUP_POD,
    GROUP_VM,
    GROUP_JOB,
    GROUP_CONTAINER,
    GROUP_UNIT,
    GROUP_TYPE_COUNT
};

struct classifier {
    regex_t patterns[CGROUP_PATTERN_COUNT];
    size_t count;
};

struct cgroup_class {
    enum group_type type;
    size_t length;                 /* of the start of the path that is the group */
    char id[CGROUP_CLASS_ID_SIZE]; /* a pod's uid, a VM's name or a job's id; any bytes */
};

/* False if there is no memory. Free it either way. */
bool cgroup_classifier_init(struct classifier *classifier);
struct cgroup_class cgroup_classify(const struct classifier *classifier, const char *path);
void cgroup_classifier_free(struct classifier *classifier);

const char *group_type_name(enum group_type type);
