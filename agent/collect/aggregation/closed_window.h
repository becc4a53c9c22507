/* A window on its way into its minute. It has every cgroup id, whether its group has series or not.
 */
#pragma once

#include "agent/model/summary.h"
#include "agent/model/window_time.h"

/* The ids that a window had no room for. No cgroup or process has this one. */
#define CLOSED_WINDOW_OTHER_ID UINT64_MAX

struct closed_window {
    struct window_time time;
    struct summary summary; /* without groups */
    struct counts_of_id {
        uint64_t id;
        size_t sampler; /* an index in the summary */
        struct group_counts counts;
    } * ids;
    size_t id_count;
    bool has_failed; /* for lack of memory */
};

void closed_window_free(struct closed_window *window);
