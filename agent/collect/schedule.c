#include "agent/collect/schedule.h"

#include <stdlib.h>

#include "collectors/base/macros.h"

/* The two clocks are read apart. Below this a change is that, not a step, and windows abut. */
#define LEAST_STEP_NS (5 * NS_PER_MS)

void schedule_init(struct schedule *schedule, int64_t length_ns, struct instant now)
{
    *schedule =
        (struct schedule){.length_ns = length_ns, .wall_offset_ns = now.wall_ns - now.monotonic_ns};
    schedule_advance(schedule, now);
}

struct window_time schedule_window(const struct schedule *schedule, struct instant now)
{
    return (struct window_time){
        .start_wall_ns = schedule->start_ns + schedule->wall_offset_ns,
        .duration_ns = now.monotonic_ns - schedule->start_ns,
        .end_ns = now.monotonic_ns,
    };
}

void schedule_extend(struct schedule *schedule, struct instant now)
{
    int64_t length_ns = schedule->length_ns;
    int64_t left_ns = length_ns - (now.monotonic_ns + schedule->wall_offset_ns) % length_ns;

    /* A sliver of a window would hold only noise, so it joins the next. */
    if (left_ns < length_ns / 10)
        left_ns += length_ns;
    schedule->deadline_ns = now.monotonic_ns + left_ns;
}

void schedule_advance(struct schedule *schedule, struct instant now)
{
    int64_t offset_ns = now.wall_ns - now.monotonic_ns;

    if (llabs(offset_ns - schedule->wall_offset_ns) >= LEAST_STEP_NS)
        schedule->wall_offset_ns = offset_ns;
    schedule->start_ns = now.monotonic_ns;
    schedule_extend(schedule, now);
}
