/* What counting collectors produce. A meter is one quantity in one place. */
#pragma once

#include <string.h>

#include "collectors/perf/counter_set.h"
#include "collectors/perf/event.h"

enum meter_kind {
    METER_EVENT,     /* on a node; named for the event */
    METER_FREQUENCY, /* of a node; it has a level, and no count */
    METER_DRAM,      /* bytes of a socket; named for the direction */
    METER_LINK,
};

struct meter_key {
    enum meter_kind kind;
    int32_t place; /* the id of a node or a socket, or ID_UNKNOWN */
    char name[EVENT_NAME_SIZE];
    char unit[EVENT_UNIT_SIZE];
    double scale;
};

struct meter_reading {
    struct count count;
    double hertz;
};

struct meter_sink {
    void (*take)(void *context, const struct meter_key *key, const struct meter_reading *reading);
    void *context;
};

static inline struct meter_key meter_key_of(const struct event *event)
{
    struct meter_key key = {.kind = METER_EVENT, .scale = event->scale};

    memcpy(key.name, event->name, sizeof(key.name));
    memcpy(key.unit, event->unit, sizeof(key.unit));
    return key;
}
