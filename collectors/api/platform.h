/* Everything that a live collector knows about the machine, and its one way to privileges. */
#pragma once

#include "collectors/api/perf_request.h"
#include "collectors/host/cpu_model.h"
#include "collectors/host/files.h"

/* What the process that opens events is allowed. */
struct privileges {
    bool sys_admin;
    bool perfmon;
    bool under_seccomp;
    bool in_pod; /* of Kubernetes, where no sysctl or ulimit is at hand */
};

/* Each has a device of the Toolkit's driver on each CPU. */
enum ibs_unit {
    IBS_OP,
    IBS_FETCH,
    IBS_UNIT_COUNT
};

/* Whether IBS is asked for its registers. */
enum raw_registers {
    RAW_WHERE_SAFE,
    RAW_ALWAYS,
    RAW_OFF
};

struct platform {
    struct roots roots;
    struct cpu_model cpu;
    struct privileges privileges;
    enum raw_registers raw_registers;
    /* Returns a descriptor, or a negative errno. The event starts when its leader is enabled. */
    int (*open_event)(void *opener, const struct perf_request *request, int leader);
    /* The same, for a device of the Toolkit's driver. */
    int (*open_device)(void *opener, uint32_t cpu, enum ibs_unit unit);
    void *opener;
};
