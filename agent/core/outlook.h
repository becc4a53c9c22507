/* All that an output may see of the agent. */
#pragma once

#include "agent/core/board.h"
#include "collectors/host/cpu_model.h"
#include "config/config.h"

#define RUN_ID_SIZE 33

/* What the agent counts about itself. Any thread may change these. */
struct agent_counters {
    atomic_bool reload_failed;
    atomic_uint streams;
    atomic_uint_fast64_t streams_refused;
    atomic_uint_fast64_t stream_windows_sent;
    atomic_uint_fast64_t stream_windows_missed;
    atomic_uint_fast64_t connections_evicted;
};

struct outlook {
    /* Fixed before any output starts. */
    const struct config *config;
    const char *host_name; /* printable UTF-8 */
    char run_id[RUN_ID_SIZE];
    int64_t start_wall_ns;
    struct cpu_model cpu; /* of the recording, in a replay */
    bool is_replay;

    struct board board;
    struct agent_counters counters;
};
