/* The parsers of all that a URL or a query can hold. libmicrohttpd splits the query itself. */
#include "agent/base/clock.h"
#include "agent/net/grpc/call.h"
#include "agent/serve/query/time_range.h"
#include "config/units.h"
#include "config/url.h"
#include "tests/fuzz/target.h"

static void take_time(const char *start, const char *end, const char *at)
{
    struct selection selection = SELECT_ALL;
    struct buffer problem = {0};
    struct time_range range;

    if (time_range_parse(&range, start, end, at, 500000 * NS_PER_HOUR, &problem)) {
        time_range_select(&range, 400000 * NS_PER_HOUR, true, &selection);
        clock_span(range.start.ns, range.end.ns);
    }
    buffer_free(&problem);
}

static void take(char *text)
{
    const struct quantity *const quantities[] = {&quantity_count, &quantity_duration,
                                                 &quantity_size};
    char form[UNITS_TEXT_SIZE], time[CLOCK_TEXT_SIZE];
    uint64_t value, again;
    int64_t wall_ns;
    struct url url;

    for (size_t i = 0; i < 3; i++)
        if (quantities[i]->parse(text, &value) && value < UINT64_C(1) << 53 &&
            (!quantities[i]->parse(quantities[i]->format(value, form), &again) || again != value))
            abort();
    if (clock_parse(text, &wall_ns) && wall_ns < 0)
        abort();
    if (clock_parse(text, &wall_ns))
        clock_format(wall_ns, time);
    if (url_parse(&url, text) && strchr(url.shown, '?'))
        abort();
    take_time(text, "03:12", NULL);
    take_time(NULL, text, NULL);
    take_time(NULL, NULL, text);
    call_parse_timeout(text);
    url_decode(text);
}

FUZZ_TEXT(take)
