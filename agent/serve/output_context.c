#include "agent/serve/output_context.h"

#include <math.h>

#include "agent/base/clock.h"
#include "agent/base/log_queue.h"

#define GRACE_NS (30 * NS_PER_SECOND)

static bool windows_close(const struct output_context *context)
{
    struct snapshot *snapshot = publisher_snapshot(context->publisher);
    struct config_ref *current = current_config_get(context->current_config);
    int64_t limit_ns = 2 * (int64_t)current->config.window_ns + GRACE_NS;
    bool is_recent = !snapshot || !snapshot->sequence ||
                     clock_now().monotonic_ns - snapshot->window_end_ns <= limit_ns;

    config_ref_unref(current);
    snapshot_unref(snapshot);
    return is_recent;
}

const char *agent_problem(const struct output_context *context)
{
    int64_t seen_ns = context->counters->main_thread_seen_ns;

    if (seen_ns && clock_now().monotonic_ns - seen_ns > GRACE_NS)
        return "the main thread has stalled, so counters and states are frozen\n";
    return windows_close(context) ? NULL : "windows have stopped closing\n";
}

struct metrics_input agent_metrics_input(const struct output_context *context,
                                         const struct config *config,
                                         const struct snapshot *snapshot,
                                         struct agent_figures *agent)
{
    const struct agent_counters *counters = context->counters;
    const struct storage_state *storage = context->storage;
    struct publisher_range range = publisher_range(context->publisher);

    *agent = (struct agent_figures){
        .windows = (double)snapshot->sequence,
        .history_seconds = (double)range.held_ns / NS_PER_SECOND,
        .history_bytes = (double)range.bytes,
        .storage_bytes = storage->has_lock ? (double)storage->bytes : NAN,
        .storage_oldest_seconds =
            storage->oldest_wall_ns ? (double)storage->oldest_wall_ns / NS_PER_SECOND : NAN,
        .reload_successful = !counters->reload_failed,
        .streams = counters->streams,
        .streams_refused = (double)counters->streams_refused,
        .stream_windows_sent = (double)counters->stream_windows_sent,
        .stream_windows_missed = (double)counters->stream_windows_missed,
        .connections_evicted = (double)counters->connections_evicted,
        .log_lines_dropped = (double)log_queue_dropped(),
        .sideband_dropped = (double)snapshot->sideband_dropped,
        .readings_dropped = (double)snapshot->readings_dropped,
        .passwords_refused = auth_refusals(context->auth),
        .web_config_current = auth_is_current(context->auth),
        .destinations = context->destinations,
        .destination_count = context->destination_count,
        .start_seconds = (double)context->run->start_wall_ns / NS_PER_SECOND,
        .process = process_usage_read(),
    };
    pthread_mutex_lock(&context->findings->lock);
    agent->findings = context->findings->savings;
    pthread_mutex_unlock(&context->findings->lock);
    return (struct metrics_input){&snapshot->totals, snapshot, &config->labels,
                                  &config->metrics_exclude, agent};
}
