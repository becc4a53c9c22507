#include "collectors/perf/event.h"
#include "tests/fuzz/target.h"

static void take(const char *text)
{
    struct event event;

    if (event_parse(&event, text, "tests/fuzz/sysfs") ? !event.part_count : !event.problem[0])
        abort();
    for (const char *rest = text; rest;) {
        size_t length;
        const char *start = event_list_next(&rest, &length);

        if (length > strlen(start))
            abort();
    }
    event_is_unclosed(text);
    event_free(&event);
}

FUZZ_TEXT(take)
