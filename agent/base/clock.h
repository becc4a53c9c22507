/* The only place that reads the time. Logic takes an instant as an argument. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collectors/base/macros.h"

struct instant {
    int64_t monotonic_ns;
    int64_t wall_ns;
    int64_t suspended_ns; /* since boot, give or take the time between two clock reads */
};

#define NS_PER_MINUTE (60 * NS_PER_SECOND)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)

struct instant clock_now(void);
/* The CPU time that the calling thread has used. */
int64_t clock_thread_cpu_ns(void);

/* For poll(): the milliseconds from now to a monotonic deadline, rounded up; 0 if it has passed. */
int clock_ms_until(int64_t deadline_ns);

#define CLOCK_TEXT_SIZE 40

/* RFC 3339, in UTC, to the millisecond. Returns `text`. */
const char *clock_format(int64_t wall_ns, char text[CLOCK_TEXT_SIZE]);
struct span_text {
    char text[2 * CLOCK_TEXT_SIZE];
};

/* "2026-03-01 03:10 to 03:15 CET", in local time. It lives until the end of the statement. */
struct span_text clock_span(int64_t start_wall_ns, int64_t end_wall_ns);
/* From RFC 3339, perhaps without its seconds, or from Unix seconds. */
bool clock_parse(const char *text, int64_t *wall_ns);
