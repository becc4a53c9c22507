#include "agent/serve/query/time_range.h"

#include <stdio.h>
#include <time.h>

#include "agent/base/clock.h"
#include "config/units.h"

#define USUAL_RANGE_NS (5 * NS_PER_MINUTE)
/* `--at` takes in two whole minutes before its own, and two after. */
#define BEFORE_AT_NS (2 * NS_PER_MINUTE)
#define LATEST_NS (INT64_MAX / 2)
#define TIME_TEXT_SIZE 64

/* When the clocks change, a local time names two moments or none. */
struct moments {
    time_t seconds[2]; /* the earlier first; with none, about when it would have been */
    size_t count;
};

static struct moments moments_of(const struct tm *wanted)
{
    struct moments moments = {0};

    for (int is_summer = 1; is_summer >= 0; is_summer--) {
        struct tm parts = *wanted;

        parts.tm_isdst = is_summer;

        time_t seconds = mktime(&parts);

        if (moments.count && seconds == moments.seconds[0])
            continue;
        moments.seconds[moments.count] = seconds;
        moments.count += parts.tm_hour == wanted->tm_hour && parts.tm_min == wanted->tm_min;
    }
    /* Ireland's summer time is its standard time. */
    if (moments.count == 2 && moments.seconds[0] > moments.seconds[1])
        moments = (struct moments){{moments.seconds[1], moments.seconds[0]}, 2};
    return moments;
}

static const char *with_offset(time_t seconds, char text[TIME_TEXT_SIZE])
{
    struct tm parts;

    strftime(text, TIME_TEXT_SIZE, "%FT%T%z", localtime_r(&seconds, &parts));
    return text;
}

static int64_t choose(struct time_range *range, const char *typed, struct moments moments)
{
    char first[TIME_TEXT_SIZE], second[TIME_TEXT_SIZE];

    if (moments.count == 2)
        snprintf(range->doubt, sizeof(range->doubt),
                 "%.32s happened twice, because the clocks went back. Ask for %s or %s.", typed,
                 with_offset(moments.seconds[0], first), with_offset(moments.seconds[1], second));
    if (!moments.count)
        snprintf(range->doubt, sizeof(range->doubt),
                 "%.32s never happened, because the clocks went forward. Ask for a time with its "
                 "offset, such as %s.",
                 typed, with_offset(moments.seconds[0], first));
    return moments.seconds[0] < 0 || moments.seconds[0] > LATEST_NS / NS_PER_SECOND
               ? -1
               : moments.seconds[0] * NS_PER_SECOND;
}

/* The latest such time up to `from_ns`, or with a `step` of 1 the first one after it. */
static struct moments nearest_such(const struct tm *clock, int64_t from_ns, int step)
{
    time_t from = from_ns / NS_PER_SECOND;
    struct tm day;

    localtime_r(&from, &day);
    day.tm_hour = clock->tm_hour;
    day.tm_min = clock->tm_min;
    day.tm_sec = clock->tm_sec;
    for (;; day.tm_mday += step) {
        struct moments moments = moments_of(&day);

        if (moments.count == 2 && step < 0 && moments.seconds[1] > from)
            moments.count = 1;
        if (moments.count == 2 && step > 0 && moments.seconds[0] < from)
            moments = (struct moments){{moments.seconds[1]}, 1};
        if (step < 0 ? moments.seconds[0] <= from : moments.seconds[0] >= from)
            return moments;
    }
}

static bool is_whole(const char *text, const char *format, struct tm *parts)
{
    *parts = (struct tm){0};

    const char *rest = strptime(text, format, parts);

    return rest && !*rest && parts->tm_sec < 60;
}

/* strptime() takes the 30th of February, which would become a day in March. */
static bool is_date(const struct tm *parts)
{
    struct tm copy = *parts;

    timegm(&copy);
    return copy.tm_mday == parts->tm_mday;
}

/* Negative if it is none. */
static int64_t parse_wall(struct time_range *range, const char *text,
                          const struct time_bound *after)
{
    char joined[TIME_TEXT_SIZE];
    struct tm parts;
    int64_t wall_ns;

    tzset();
    if (is_whole(text, "%H:%M", &parts) || is_whole(text, "%H:%M:%S", &parts))
        return choose(range, text,
                      nearest_such(&parts, after ? after->ns : range->now_wall_ns, after ? 1 : -1));
    if (snprintf(joined, sizeof(joined), "%s", text) >= (int)sizeof(joined))
        return -1;
    if (strchr(joined, ' ') && !strchr(joined, 'T'))
        *strchr(joined, ' ') = 'T';
    if (is_whole(joined, "%Y-%m-%dT%H:%M", &parts) ||
        is_whole(joined, "%Y-%m-%dT%H:%M:%S", &parts) || is_whole(joined, "%Y-%m-%d", &parts))
        return is_date(&parts) ? choose(range, text, moments_of(&parts)) : -1;
    return clock_parse(joined, &wall_ns) && wall_ns < LATEST_NS ? wall_ns : -1;
}

static bool parse_bound(struct time_range *range, const char *text, const struct time_bound *after,
                        struct time_bound *bound)
{
    uint64_t length_ns;

    if (!text)
        return true;
    /* In a query, a plus that was not escaped arrives as a space. */
    if (*text && strchr("-+ ", *text)) {
        if (!quantity_duration.parse(text + 1, &length_ns) ||
            length_ns > (uint64_t)range->now_wall_ns)
            return false;
        *bound = *text == '-'
                     ? (struct time_bound){BOUND_AGE, range->now_wall_ns - (int64_t)length_ns}
                     : (struct time_bound){BOUND_OFFSET, (int64_t)length_ns};
        return true;
    }
    *bound = (struct time_bound){BOUND_WALL, *text ? parse_wall(range, text, after) : -1};
    return bound->ns >= 0;
}

static void surround(struct time_range *range)
{
    struct time_bound *start = &range->start;

    if (start->kind != BOUND_OFFSET)
        *start = (struct time_bound){BOUND_WALL, start->ns - start->ns % NS_PER_MINUTE};
    range->end = (struct time_bound){start->kind, start->ns - BEFORE_AT_NS + USUAL_RANGE_NS};
    start->ns = start->ns > BEFORE_AT_NS ? start->ns - BEFORE_AT_NS : 0;
}

bool time_range_parse(struct time_range *range, const char *start, const char *end, const char *at,
                      int64_t now_wall_ns, struct buffer *problem)
{
    *range = (struct time_range){.now_wall_ns = now_wall_ns};
    if (at && (start || end)) {
        buffer_add_text(problem, "at: it stands for both start and end, so leave those out");
        return false;
    }
    if (!parse_bound(range, at ? at : start, NULL, &range->start) ||
        !parse_bound(range, end, range->start.kind == BOUND_WALL ? &range->start : NULL,
                     &range->end)) {
        buffer_printf(problem,
                      "%s: expected a time such as 03:12, 2026-03-01 03:12, 2026-03-01T03:12:00Z, "
                      "Unix seconds, -10m, or +30s from the beginning",
                      at ? "at" : "start and end");
        return false;
    }
    if (at)
        surround(range);
    if (range->doubt[0])
        range->start = range->end = (struct time_bound){BOUND_WALL, 0};
    if (!range->start.kind || !range->end.kind || range->start.ns <= range->end.ns ||
        (range->start.kind == BOUND_OFFSET) != (range->end.kind == BOUND_OFFSET))
        return true;
    buffer_add_text(problem, "start is after end; swap them");
    return false;
}

bool time_range_has_offset(const struct time_range *range)
{
    return range->start.kind == BOUND_OFFSET || range->end.kind == BOUND_OFFSET;
}

static int64_t time_of(struct time_bound bound, int64_t beginning_ns)
{
    if (bound.kind != BOUND_OFFSET)
        return bound.ns;
    return (beginning_ns < LATEST_NS ? beginning_ns : LATEST_NS) + bound.ns;
}

void time_range_select(const struct time_range *range, int64_t beginning_ns, bool is_live,
                       struct selection *selection)
{
    int64_t end_ns = is_live ? range->now_wall_ns : INT64_MAX;

    if (range->end.kind)
        end_ns = time_of(range->end, beginning_ns);
    selection->start_wall_ns = range->start.kind ? time_of(range->start, beginning_ns)
                               : is_live         ? end_ns - USUAL_RANGE_NS
                                                 : INT64_MIN;
    /* A single moment stands for its minute. */
    selection->end_wall_ns = end_ns + (selection->start_wall_ns == end_ns);
}
