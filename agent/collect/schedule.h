/* When windows end: on wall-clock multiples of their length, timed on the monotonic clock. */
#pragma once

#include "agent/base/clock.h"
#include "agent/model/window_time.h"

struct schedule {
    int64_t length_ns;
    int64_t wall_offset_ns; /* the wall clock minus the monotonic one */
    int64_t start_ns;       /* of the open window, like the next; both monotonic */
    int64_t deadline_ns;
};

void schedule_init(struct schedule *schedule, int64_t length_ns, struct instant now);
/* The open window, if it ended now. */
struct window_time schedule_window(const struct schedule *schedule, struct instant now);
/* Ends the open window now, and opens the next. */
void schedule_advance(struct schedule *schedule, struct instant now);
/* Keeps the window open for one more length. */
void schedule_extend(struct schedule *schedule, struct instant now);
