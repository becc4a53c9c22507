#include "agent/base/clock.h"

#include <limits.h>
#include <stdio.h>
#include <time.h>

#include "collectors/sample.h"

static int64_t read_ns(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

struct instant clock_now(void)
{
    struct instant now;

    now.monotonic_ns = read_ns(CLOCK_MONOTONIC);
    now.wall_ns = read_ns(CLOCK_REALTIME);
    now.suspended_ns = read_ns(CLOCK_BOOTTIME) - now.monotonic_ns;
    return now;
}

int clock_ms_until(int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - read_ns(CLOCK_MONOTONIC);

    if (left_ns <= 0)
        return 0;
    return left_ns / NS_PER_MS >= INT_MAX ? INT_MAX : (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS);
}

const char *clock_format(int64_t wall_ns, char text[CLOCK_TEXT_SIZE])
{
    time_t seconds = wall_ns / NS_PER_SECOND;
    struct tm parts;
    size_t length = strftime(text, CLOCK_TEXT_SIZE, "%FT%T", gmtime_r(&seconds, &parts));

    snprintf(text + length, CLOCK_TEXT_SIZE - length, ".%03dZ",
             (int)(wall_ns % NS_PER_SECOND / NS_PER_MS));
    return text;
}
