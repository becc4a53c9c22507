/* Sleeping that another thread can end, through an eventfd. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* True as soon as `fd` is readable; false once the monotonic deadline has passed. */
bool wake_wait(int fd, int64_t deadline_ns);

/*
 * The pauses between attempts: each twice the last, less up to half, so that a fleet spreads out.
 */
struct backoff {
    int64_t first_ns;
    int64_t longest_ns;
    int64_t next_ns; /* set it to 0 to start again */
};

int64_t backoff_next_ns(struct backoff *backoff);
