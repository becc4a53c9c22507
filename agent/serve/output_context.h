/* All that an output may see of the agent. The daemon owns each part, and it outlives them all. */
#pragma once

#include "agent/net/auth.h"
#include "agent/render/metrics/metrics.h"
#include "agent/serve/query/answer.h"
#include "agent/store/minutes.h"
#include "agent/store/publisher.h"
#include "agent/store/storage_state.h"
#include "config/config_ref.h"
#include <pthread.h>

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

struct latest_findings {
    pthread_mutex_t lock;
    struct finding_savings savings;
};

/* What `view` serves in place of an agent's own history. */
struct viewed {
    const char *token; /* without which no question is answered */
    const char *name;  /* of the source, as it is shown */
    const struct answer_sources *sources;
    /* For an agent, in place of the sources. It appends the body, and returns the HTTP status. */
    unsigned (*forward)(void *context, const char *path, struct buffer *body);
    void *context;
};

/* It changes only while the outputs are being prepared. */
struct output_context {
    const struct run_info *run;
    const struct config *first_config; /* only for the keys that need a restart */
    struct current_config *current_config;
    struct publisher *publisher;
    struct minutes *minutes;
    const struct storage_state *storage;
    const char *control_socket; /* NULL for none, as in a replay unless a flag names one */
    struct agent_counters *counters;
    struct latest_findings *findings;
    const struct viewed *viewed; /* NULL in an agent */
    struct auth *auth;           /* NULL without --web.config.file */
    int stop_fd;                 /* it becomes readable when the outputs are to end */

    struct destination **destinations;
    size_t destination_count;
    bool has_grpc; /* its server shares the descriptors with that of HTTP */
};

/*
 * What a restart would mend, as a line of text, or NULL if the agent is healthy. A machine without
 * IBS is healthy.
 */
const char *agent_problem(const struct output_context *context);

/* For a scrape or an export. `agent` is filled in, and must outlive the result. */
struct metrics_input agent_metrics_input(const struct output_context *context,
                                         const struct config *config,
                                         const struct snapshot *snapshot,
                                         struct agent_figures *agent);
