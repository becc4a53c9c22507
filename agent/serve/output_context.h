/* All that an output may see of the agent. */
#pragma once

#include "agent/store/publisher.h"
#include "collectors/host/cpu_model.h"
#include "config/config_ref.h"
#include "config/url.h"

/* What the agent counts about itself. Any thread may change these. */
struct agent_counters {
    atomic_bool reload_failed;
    atomic_uint streams;
    atomic_uint_fast64_t streams_refused;
    atomic_uint_fast64_t stream_windows_sent;
    atomic_uint_fast64_t stream_windows_missed;
    atomic_uint_fast64_t connections_evicted;
    atomic_int_fast64_t main_thread_seen_ns; /* 0 while it starts */
};

enum export_result {
    EXPORT_SUCCESS,
    EXPORT_PARTIAL,
    EXPORT_RETRIED,
    EXPORT_DROPPED,
    EXPORT_RESULT_COUNT
};

/* How a push or an OTLP export is doing. Its own thread changes these. */
struct destination {
    char endpoint[URL_LIMIT];
    bool is_push;
    atomic_bool connected; /* these two are for a push */
    atomic_uint_fast64_t failures;
    atomic_uint_fast64_t exports[EXPORT_RESULT_COUNT];
    atomic_uint_fast64_t rejected_points;
};

struct output_context {
    /* Fixed before any output starts. */
    const struct config *first_config; /* only for the keys that need a restart */
    const char *host_name;             /* printable UTF-8 */
    int64_t start_wall_ns;
    struct cpu_model cpu; /* of the recording, in a replay */
    bool is_replay;
    struct auth *auth;   /* NULL without --web.config.file */
    struct ranks *ranks; /* NULL without cgroups and detail */
    struct destination *destinations;
    size_t destination_count;

    struct current_config current_config;
    struct publisher publisher;
    struct agent_counters counters;
};

/*
 * What a restart would mend, as a line of text, or NULL if the agent is healthy. A machine without
 * IBS is healthy.
 */
const char *output_context_problem(struct output_context *output_context);
