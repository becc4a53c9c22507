/* Which host was measured, and by which run of the agent. */
#pragma once

#include <stdint.h>

#include "collectors/host/cpu_model.h"

#define HOST_NAME_SIZE 256
#define RUN_ID_SIZE 33

/* A zeroed one describes no host yet. */
struct host_info {
    bool is_known;
    char name[HOST_NAME_SIZE]; /* any bytes */
    struct cpu_model cpu;
    bool is_replay;
    /* After a merge. The name is then "several hosts", and the CPU unknown. */
    bool is_several, has_mixed_cpus;
};

/* Fixed before collection starts. */
struct run_info {
    struct host_info host;
    char id[RUN_ID_SIZE];
    int64_t start_wall_ns;
};

void host_info_merge(struct host_info *sum, const struct host_info *part);
