#include "agent/base/clock.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

int64_t clock_thread_cpu_ns(void)
{
    struct timespec used = {0};

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_SECOND + used.tv_nsec;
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

struct span_text clock_span(int64_t start_wall_ns, int64_t end_wall_ns)
{
    time_t start = start_wall_ns / NS_PER_SECOND,
           end = end_wall_ns / NS_PER_SECOND + (end_wall_ns % NS_PER_SECOND > NS_PER_SECOND / 2);
    struct span_text span;
    struct tm from, to;

    tzset();
    localtime_r(&start, &from);
    localtime_r(&end, &to);

    bool has_seconds = from.tm_sec || to.tm_sec, is_one_zone = from.tm_gmtoff == to.tm_gmtoff;
    bool is_one_day = from.tm_yday == to.tm_yday && from.tm_year == to.tm_year;
    char format[32];

    snprintf(format, sizeof(format), "%%F %s%s to ", has_seconds ? "%T" : "%R",
             is_one_zone ? "" : " %Z");

    size_t length = strftime(span.text, sizeof(span.text), format, &from);

    snprintf(format, sizeof(format), "%s%s %%Z", is_one_day ? "" : "%F ",
             has_seconds ? "%T" : "%R");
    strftime(span.text + length, sizeof(span.text) - length, format, &to);
    return span;
}

static bool parse_date(const char *text, double *seconds)
{
    struct tm date = {0}, zone = {0};
    char *rest = strptime(text, "%Y-%m-%dT%H:%M", &date);

    *seconds = rest && *rest == ':' ? strtod(rest + 1, &rest) : 0;

    /* In a query, a plus that was not escaped arrives as a space. */
    char offset[8];

    if (!rest || snprintf(offset, sizeof(offset), "%s", rest) >= (int)sizeof(offset))
        return false;
    if (*offset == ' ')
        *offset = '+';
    rest = strptime(offset, "%z", &zone);
    *seconds += (double)(timegm(&date) - zone.tm_gmtoff);
    return rest && !*rest;
}

bool clock_parse(const char *text, int64_t *wall_ns)
{
    char *rest;
    double seconds = strtod(text, &rest);

    if ((*rest && !parse_date(text, &seconds)) || !(seconds >= 0 && seconds < 9e9))
        return false;
    /* In two parts, or a whole minute could be rounded into the one before. */
    *wall_ns =
        (int64_t)seconds * NS_PER_SECOND + (int64_t)((seconds - floor(seconds)) * NS_PER_SECOND);
    return true;
}
