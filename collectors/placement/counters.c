#include "collectors/placement/counters.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/macros.h"

struct counter {
    int64_t read_ns;
    double value;
};

const char *value_after(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *at = text; at && (at = strstr(at, key)); at++)
        if ((at == text || isspace((unsigned char)at[-1])) && at[length] &&
            strchr(" \t=", at[length]))
            return at + length + strspn(at + length, " \t=");
    return NULL;
}

double number_after(const char *text, const char *key)
{
    const char *value = value_after(text, key);

    return value && isdigit((unsigned char)*value) ? (double)strtoull(value, NULL, 10) : NAN;
}

double counter_rate(struct placement_reader *reader, const char *name, double value)
{
    struct counter *counter = map_insert(&reader->counters, name, strlen(name), sizeof(*counter));

    if (!counter)
        return NAN;

    struct counter last = *counter;

    *counter = (struct counter){reader->read_ns, value};
    return last.read_ns && last.read_ns < reader->read_ns && value >= last.value
               ? (value - last.value) * NS_PER_SECOND / (double)(reader->read_ns - last.read_ns)
               : NAN;
}

void counters_forget_stale(struct placement_reader *reader)
{
    map_foreach (struct counter, counter, &reader->counters)
        if (counter->read_ns != reader->read_ns)
            map_remove(&reader->counters, counter);
}
