#include "agent/base/wake.h"

#include <poll.h>

#include "agent/base/clock.h"

bool wake_wait(int fd, int64_t deadline_ns)
{
    do {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, clock_ms_until(deadline_ns)) > 0)
            return true;
    } while (clock_ms_until(deadline_ns));
    return false;
}
