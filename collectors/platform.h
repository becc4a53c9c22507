/* Everything that a live collector knows about the machine, and its one way to privileges. */
#pragma once

#include "collectors/host/cpu_model.h"
#include "collectors/host/files.h"
#include "collectors/ibs/unit.h"

/* The part of perf_event_attr that can be asked for. The event covers one whole CPU. */
struct perf_request {
    uint64_t config;
    uint64_t config1;
    uint64_t period;
    uint64_t sample_type;
    uint64_t read_format;
    uint32_t type;
    uint32_t cpu;
    uint32_t wakeup_bytes;
    uint16_t exclude_idle;
    uint16_t records_execs;
};

/* What the process that opens events is allowed. */
struct privileges {
    bool sys_admin;
    bool perfmon;
    bool under_seccomp;
};

struct platform {
    struct roots roots;
    struct cpu_model cpu;
    struct privileges privileges;
    /* Returns the descriptor of a disabled event, or a negative errno. */
    int (*open_event)(void *opener, const struct perf_request *request);
    /* The same, for a device of the Toolkit's driver. */
    int (*open_device)(void *opener, uint32_t cpu, enum ibs_unit unit);
    void *opener;
};
