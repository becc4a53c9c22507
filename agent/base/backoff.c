#include "agent/base/backoff.h"

#include <sys/random.h>

int64_t backoff_next_ns(struct backoff *backoff)
{
    int64_t pause_ns = backoff->next_ns ? backoff->next_ns : backoff->first_ns;
    uint8_t random = 0;

    backoff->next_ns = pause_ns < backoff->longest_ns / 2 ? 2 * pause_ns : backoff->longest_ns;
    if (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0)
        return pause_ns;
    return pause_ns - pause_ns / 512 * random;
}
