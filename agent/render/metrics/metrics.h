/* Turns a summary into series, and series into each exposition format. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/destination.h"
#include "agent/model/snapshot.h"
#include "collectors/host/process_usage.h"

#define EXPORTED_FINDINGS 20

/* The largest findings, the largest first. */
struct finding_savings {
    size_t count;
    struct finding_saving {
        char cgroup[GROUP_TEXT_SIZE], kind[24];
        double cycles_per_second;
    } items[EXPORTED_FINDINGS];
};

/* The agent's figures about itself. Each is NaN if it is not known. */
struct agent_figures {
    double windows;
    double history_seconds;
    double history_bytes;
    double storage_bytes;
    double storage_oldest_seconds;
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
    struct destination *const *destinations;
    size_t destination_count;
    struct finding_savings findings;
};

/* All but the first may be NULL. */
struct metrics_input {
    const struct summary *summary;
    const struct snapshot *snapshot; /* whose totals that is */
    const struct pairs *labels;
    const struct string_list *exclude;
    const struct agent_figures *agent;
};

enum metrics_format {
    FORMAT_TEXT,
    FORMAT_OPENMETRICS,
    FORMAT_PROTOBUF
};

/* Appends a whole body. Check `out->failed`. */
void metrics_encode(const struct metrics_input *input, enum metrics_format format,
                    struct buffer *out);
