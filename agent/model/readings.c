#include "agent/model/readings.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void readings_forget_levels(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        readings->items[i].level = NAN;
}

static struct reading_total *find(struct readings *readings, const struct reading_key *key)
{
    for (size_t tries = 0; tries < readings->count; tries++) {
        struct reading_total *reading_total = &readings->items[readings->next++ % readings->count];

        if (reading_total->key.place == key->place && reading_total->key.kind == key->kind &&
            strcmp(reading_total->key.name, key->name) == 0)
            return reading_total;
    }
    return NULL;
}

int readings_add(struct readings *readings, const struct reading_key *key,
                 const struct reading_value *reading)
{
    const struct count *count = &reading->count;
    struct reading_total *reading_total = find(readings, key);

    if (!reading_total && key->kind != READING_FREQUENCY && !count->running_ns)
        return 0;
    if (!reading_total) {
        bool is_full = readings->count == READING_LIMIT;
        struct reading_total *items =
            is_full ? NULL : reallocarray(readings->items, readings->count + 1, sizeof(*items));

        readings->dropped += !items;
        if (!items)
            return is_full ? -EFBIG : -ENOMEM;
        readings->items = items;
        reading_total = &items[readings->count++];
        *reading_total = (struct reading_total){.key = *key, .level = NAN};
    }
    count_add(&reading_total->window, count);
    if (key->kind == READING_FREQUENCY)
        reading_total->level = reading->hertz;
    else if (count->enabled_ns)
        reading_total->level = (double)count->running_ns / (double)count->enabled_ns;
    return 0;
}

static void take(void *readings, const struct reading_key *key, const struct reading_value *reading)
{
    readings_add(readings, key, reading);
}

struct reading_sink readings_sink(struct readings *readings)
{
    return (struct reading_sink){take, readings};
}

void readings_close_window(struct readings *readings)
{
    for (struct reading_total *reading_total = readings->items;
         reading_total && reading_total < readings->items + readings->count; reading_total++) {
        reading_total->events += reading_total->window.events;
        reading_total->enabled_ns += reading_total->window.enabled_ns;
        reading_total->running_ns += reading_total->window.running_ns;
        reading_total->window = (struct count){0};
    }
    readings->counted_ns = 0;
}

bool readings_copy(struct readings *copy, const struct readings *readings)
{
    *copy = (struct readings){.items = calloc(readings->count + 1, sizeof(*copy->items)),
                              .dropped = readings->dropped};
    for (; copy->items && copy->count < readings->count; copy->count++)
        copy->items[copy->count] = readings->items[copy->count];
    return copy->items != NULL;
}

void readings_free(struct readings *readings)
{
    free(readings->items);
    *readings = (struct readings){0};
}
