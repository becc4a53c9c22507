/* Turns a snapshot into series, and series into each exposition format. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/serve/output_context.h"
#include "collectors/host/process_usage.h"

/* The agent's figures about itself. Each is NaN if it is not known. */
struct agent_figures {
    double windows;
    double history_seconds;
    double history_bytes;
    double reload_successful;
    double streams;
    double streams_refused;
    double stream_windows_sent;
    double stream_windows_missed;
    double connections_evicted;
    double log_lines_dropped;
    double sideband_dropped;
    double readings_dropped;
    double passwords_refused;
    double web_config_current;
    double start_seconds;
    struct process_usage process;
    const struct destination *destinations;
    size_t destination_count;
};

struct metrics_input {
    const struct snapshot *snapshot;
    const struct cpu_model *cpu;
    const struct pairs *labels; /* these three may be NULL */
    const struct string_list *exclude;
    const struct agent_figures *agent;
};

/* `agent` is filled in, and must outlive the result. */
struct metrics_input metrics_input_of(struct output_context *output_context,
                                      const struct config *config, const struct snapshot *snapshot,
                                      struct agent_figures *agent);

enum metrics_format {
    FORMAT_TEXT,
    FORMAT_OPENMETRICS,
    FORMAT_PROTOBUF
};

/* Appends a whole body. Check `out->failed`. */
void metrics_encode(const struct metrics_input *input, enum metrics_format format,
                    struct buffer *out);
