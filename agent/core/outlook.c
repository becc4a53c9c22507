#include "agent/core/outlook.h"

#define GRACE_NS (30 * NS_PER_SECOND)

bool outlook_is_healthy(struct outlook *outlook)
{
    struct snapshot *snapshot = board_snapshot(&outlook->board);
    struct edition *edition = editions_current(&outlook->editions);
    int64_t limit_ns = 2 * (int64_t)edition->config.window_ns + GRACE_NS;
    bool is_healthy = !snapshot || !snapshot->sequence ||
                      clock_now().monotonic_ns - snapshot->last_window.end_ns <= limit_ns;

    edition_unref(edition);
    snapshot_unref(snapshot);
    return is_healthy;
}
