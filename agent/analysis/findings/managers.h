/* Who manages a group, and the commands by which each pins or limits one. */
#pragma once

#include "agent/analysis/findings/examination.h"
#include "agent/base/buffer.h"

enum manager {
    MANAGER_NONE,    /* no command can name it */
    MANAGER_COMMAND, /* of `stat` */
    MANAGER_PROCESS,
    MANAGER_CGROUP,
    MANAGER_SYSTEMD,
    MANAGER_DOCKER,
    MANAGER_KUBELET,
    MANAGER_LIBVIRT,
    MANAGER_SLURM,
    MANAGER_COUNT
};

enum manager manager_of(const struct examination *examination, const struct workload *workload);

struct pinning {
    const char *cpus; /* a word for the shell */
    int32_t node;     /* of those CPUs, if they are all of a node's; else ID_UNKNOWN */
    bool moves_pages; /* to that node */
};

/* Each appends a command, or nothing where the manager has none. */
void manager_pin(const struct examination *examination, const struct workload *workload,
                 const struct pinning *pinning, struct buffer *command);
void manager_limit(const struct examination *examination, const struct workload *workload,
                   double cpus, struct buffer *command);
