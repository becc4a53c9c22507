/* What counting collectors produce. A reading is one quantity in one place. */
#pragma once

#include <string.h>

#include "collectors/perf/counter_set.h"
#include "collectors/perf/event.h"

enum reading_kind {
    READING_EVENT,     /* on a node; named for the event */
    READING_FREQUENCY, /* of a node; it has a level, and no count */
    READING_DRAM,      /* bytes of a socket; named for the direction */
    READING_LINK,
};

struct reading_key {
    enum reading_kind kind;
    int32_t place; /* the id of a node or a socket, or ID_UNKNOWN */
    char name[EVENT_NAME_SIZE];
    char unit[EVENT_UNIT_SIZE];
    double scale;
};

struct reading_value {
    struct count count;
    double hertz;
};

struct reading_sink {
    void (*take)(void *context, const struct reading_key *key, const struct reading_value *reading);
    void *context;
};

static inline struct reading_key reading_key_of(const struct event *event)
{
    struct reading_key key = {.kind = READING_EVENT, .scale = event->scale};

    memcpy(key.name, event->name, sizeof(key.name));
    memcpy(key.unit, event->unit, sizeof(key.unit));
    return key;
}
