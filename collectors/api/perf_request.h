/* The part of perf_event_attr, and of its target, that can be asked for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PMU_NAME_SIZE 48
#define ANY_CPU UINT32_MAX
#define NO_LEADER (-1)

/* Below this, the interrupts of a hardware event slow a busy machine badly. */
#define MIN_HARDWARE_PERIOD 10000
/* On POWER, it asks for an event-based branch. */
#define CONFIG_EBB (UINT64_C(1) << 63)

enum request_flag {
    EXCLUDE_USER = 1 << 0,
    EXCLUDE_KERNEL = 1 << 1,
    EXCLUDE_HYPERVISOR = 1 << 2,
    EXCLUDE_IDLE = 1 << 3,
    EXCLUDE_HOST = 1 << 4,
    EXCLUDE_GUEST = 1 << 5,
    RECORD_EXECS = 1 << 6,
    RECORD_CGROUPS = 1 << 7,   /* as they are made */
    RECORD_MAPPINGS = 1 << 11, /* of code */
    RECORD_KERNEL_CODE = 1 << 12,
    /* The rest are only for an event on a task. */
    INHERIT = 1 << 8,
    ENABLE_ON_EXEC = 1 << 9,
    PIN_EXCLUSIVELY = 1 << 10,
};

/* What each sample is to tell, beside its process and thread. */
struct sample_needs {
    bool cgroup, code;
    uint32_t stack_depth; /* only with the code */
};

struct perf_request {
    uint64_t config, config1, config2;
    uint64_t period; /* 0 only counts */
    uint64_t sample_type;
    uint64_t read_format;
    uint32_t type;
    uint32_t flags; /* of enum request_flag */
    uint32_t precise_ip;
    uint32_t wakeup_bytes;
    uint32_t stack_depth; /* with PERF_SAMPLE_CALLCHAIN */
    uint32_t cpu;
    int32_t task;            /* 0 is every task on the CPU */
    char pmu[PMU_NAME_SIZE]; /* in sysfs; "" where the kernel picks one by the type */
};
