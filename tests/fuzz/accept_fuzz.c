#include "agent/serve/http/negotiate.h"
#include "tests/fuzz/target.h"

static void take(const char *text)
{
    if (negotiate_format(text) != FORMAT_TEXT && !strcasestr(text, "application/"))
        abort();
    if (negotiate_gzip(text) && !strcasestr(text, "gzip") && !strchr(text, '*'))
        abort();
}

FUZZ_TEXT(take)
