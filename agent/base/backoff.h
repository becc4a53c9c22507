/* Pauses between attempts: each twice the last, less up to half, so that a fleet spreads out. */
#pragma once

#include <stdint.h>

struct backoff {
    int64_t first_ns;
    int64_t longest_ns;
    int64_t next_ns; /* set it to 0 to start again */
};

int64_t backoff_next_ns(struct backoff *backoff);
