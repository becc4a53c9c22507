#include "agent/serve/output_context.h"

#define GRACE_NS (30 * NS_PER_SECOND)

static bool windows_close(struct outlook *outlook)
{
    struct snapshot *snapshot = board_snapshot(&outlook->board);
    struct edition *edition = editions_current(&outlook->editions);
    int64_t limit_ns = 2 * (int64_t)edition->config.window_ns + GRACE_NS;
    bool is_recent = !snapshot || !snapshot->sequence ||
                     clock_now().monotonic_ns - snapshot->last_window.end_ns <= limit_ns;

    edition_unref(edition);
    snapshot_unref(snapshot);
    return is_recent;
}

const char *outlook_problem(struct outlook *outlook)
{
    int64_t seen_ns = outlook->counters.main_thread_seen_ns;

    if (seen_ns && clock_now().monotonic_ns - seen_ns > GRACE_NS)
        return "the main thread has stalled, so counters and states are frozen\n";
    return windows_close(outlook) ? NULL : "windows have stopped closing\n";
}
