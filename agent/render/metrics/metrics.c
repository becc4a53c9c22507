#include "agent/render/metrics/metrics.h"

#include "agent/base/log_queue.h"
#include "agent/net/auth.h"
#include "agent/render/metrics/formats.h"

struct metrics_input metrics_input_of(struct output_context *output_context,
                                      const struct config *config, const struct snapshot *snapshot,
                                      struct agent_figures *agent)
{
    const struct agent_counters *counters = &output_context->counters;
    struct publisher_range range = publisher_range(&output_context->publisher);

    *agent = (struct agent_figures){
        .windows = (double)snapshot->sequence,
        .history_seconds = (double)range.held_ns / NS_PER_SECOND,
        .history_bytes = (double)range.bytes,
        .reload_successful = !counters->reload_failed,
        .streams = counters->streams,
        .streams_refused = (double)counters->streams_refused,
        .stream_windows_sent = (double)counters->stream_windows_sent,
        .stream_windows_missed = (double)counters->stream_windows_missed,
        .connections_evicted = (double)counters->connections_evicted,
        .log_lines_dropped = (double)log_queue_dropped(),
        .sideband_dropped = (double)snapshot->sideband_dropped,
        .readings_dropped = (double)snapshot->readings.dropped,
        .passwords_refused = auth_refusals(output_context->auth),
        .web_config_current = auth_is_current(output_context->auth),
        .destinations = output_context->destinations,
        .destination_count = output_context->destination_count,
        .start_seconds = (double)output_context->start_wall_ns / NS_PER_SECOND,
        .process = process_usage_read(),
    };
    return (struct metrics_input){snapshot, &output_context->cpu, &config->labels,
                                  &config->metrics_exclude, agent};
}

void metrics_encode(const struct metrics_input *input, enum metrics_format format,
                    struct buffer *out)
{
    if (format == FORMAT_PROTOBUF)
        protobuf_format_encode(input, out);
    else
        text_format_encode(input, format == FORMAT_OPENMETRICS, out);
}
