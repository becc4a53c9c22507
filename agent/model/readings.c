#include "agent/model/readings.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void meters_forget_levels(struct meters *meters)
{
    for (size_t i = 0; i < meters->count; i++)
        meters->items[i].level = NAN;
}

static struct meter *find(struct meters *meters, const struct meter_key *key)
{
    for (size_t tries = 0; tries < meters->count; tries++) {
        struct meter *meter = &meters->items[meters->next++ % meters->count];

        if (meter->key.place == key->place && meter->key.kind == key->kind &&
            strcmp(meter->key.name, key->name) == 0)
            return meter;
    }
    return NULL;
}

int meters_add(struct meters *meters, const struct meter_key *key,
               const struct meter_reading *reading)
{
    const struct count *count = &reading->count;
    struct meter *meter = find(meters, key);

    if (!meter && key->kind != METER_FREQUENCY && !count->running_ns)
        return 0;
    if (!meter) {
        bool is_full = meters->count == METER_LIMIT;
        struct meter *items =
            is_full ? NULL : reallocarray(meters->items, meters->count + 1, sizeof(*items));

        meters->dropped += !items;
        if (!items)
            return is_full ? -EFBIG : -ENOMEM;
        meters->items = items;
        meter = &items[meters->count++];
        *meter = (struct meter){.key = *key, .level = NAN};
    }
    count_add(&meter->window, count);
    if (key->kind == METER_FREQUENCY)
        meter->level = reading->hertz;
    else if (count->enabled_ns)
        meter->level = (double)count->running_ns / (double)count->enabled_ns;
    return 0;
}

static void take(void *meters, const struct meter_key *key, const struct meter_reading *reading)
{
    meters_add(meters, key, reading);
}

struct meter_sink meters_sink(struct meters *meters)
{
    return (struct meter_sink){take, meters};
}

void meters_close_window(struct meters *meters)
{
    for (struct meter *meter = meters->items; meter && meter < meters->items + meters->count;
         meter++) {
        meter->events += meter->window.events;
        meter->enabled_ns += meter->window.enabled_ns;
        meter->running_ns += meter->window.running_ns;
        meter->window = (struct count){0};
    }
    meters->counted_ns = 0;
}

bool meters_copy(struct meters *copy, const struct meters *meters)
{
    *copy = (struct meters){.items = calloc(meters->count + 1, sizeof(*copy->items)),
                            .dropped = meters->dropped};
    for (; copy->items && copy->count < meters->count; copy->count++)
        copy->items[copy->count] = meters->items[copy->count];
    return copy->items != NULL;
}

void meters_free(struct meters *meters)
{
    free(meters->items);
    *meters = (struct meters){0};
}
