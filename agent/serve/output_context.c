#include "agent/serve/output_context.h"

#define GRACE_NS (30 * NS_PER_SECOND)

static bool windows_close(struct output_context *output_context)
{
    struct snapshot *snapshot = publisher_snapshot(&output_context->publisher);
    struct config_ref *config_ref = current_config_current(&output_context->current_config);
    int64_t limit_ns = 2 * (int64_t)config_ref->config.window_ns + GRACE_NS;
    bool is_recent = !snapshot || !snapshot->sequence ||
                     clock_now().monotonic_ns - snapshot->last_window.end_ns <= limit_ns;

    config_ref_unref(config_ref);
    snapshot_unref(snapshot);
    return is_recent;
}

const char *output_context_problem(struct output_context *output_context)
{
    int64_t seen_ns = output_context->counters.main_thread_seen_ns;

    if (seen_ns && clock_now().monotonic_ns - seen_ns > GRACE_NS)
        return "the main thread has stalled, so counters and states are frozen\n";
    return windows_close(output_context) ? NULL : "windows have stopped closing\n";
}
