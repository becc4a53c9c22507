/* Who a group of cgroups is. Immutable, and shared between threads by reference count. */
#pragma once

#include <stdatomic.h>

#include "collectors/host/cgroup_classifier.h"

#define GROUP_LABEL_OTHER "other"
#define GROUP_LABEL_UNKNOWN "unknown"
#define GROUP_TEXT_SIZE 512

/* Each text is printable UTF-8, or "". */
struct group_name {
    atomic_uint references;
    enum group_type type;
    const char *label;
    const char *pod_uid, *pod_name, *pod_namespace, *vm, *slurm_job;
    const char *path; /* as it is, of a cgroup whose removal ends the group */
};

/* Copies a draft, in which a text may hold any bytes or be NULL. NULL if there is no memory. */
struct group_name *group_name_new(const struct group_name *draft);
/* The same for texts that have been made printable once already. */
struct group_name *group_name_restore(const struct group_name *draft);
/* Of two descriptions of one group, keeps the later in `*kept`, unless it lacks the pod's name. */
void group_name_update(struct group_name **kept, struct group_name *later);
/* What people call it, such as "prod/postgres-0". NULL if it has only its label. */
#define GROUP_TITLE_SIZE 256
const char *group_name_title(const struct group_name *name, char title[GROUP_TITLE_SIZE]);

struct group_name *group_name_ref(struct group_name *name);
void group_name_unref(struct group_name *name);
