/* The keys under `collectors` in the configuration. docs/configuration.md describes each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collectors/base/strings.h"

struct event_choice {
    bool automatic;
    struct string_list listed;  /* empty and not automatic means off */
    struct position *positions; /* in the file, for its errors */
};

enum ibs_backend {
    BACKEND_AUTO,
    BACKEND_PERF,
    BACKEND_DRIVER,
    BACKEND_OFF
};

enum uncore_choice {
    UNCORE_AUTO,
    UNCORE_OFF
};

enum placement_choice {
    PLACEMENT_AUTO,
    PLACEMENT_OFF
};
enum op_count {
    COUNT_OPS,
    COUNT_CYCLES
};

struct unit_config {
    bool enabled;
    uint64_t period;
    unsigned count; /* enum op_count */
    bool l3_miss_only;
    uint64_t min_load_latency;
};

struct collector_settings {
    unsigned backend;       /* enum ibs_backend */
    unsigned raw_registers; /* enum raw_registers */
    struct string_list yield_to;
    struct unit_config op;
    struct unit_config fetch;
    struct event_choice samplers;
    struct event_choice counters;
    unsigned uncore;    /* enum uncore_choice */
    unsigned placement; /* enum placement_choice */
};
