/* Events, written as in perf. docs/counters.md gives the syntax. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "collectors/api/perf_request.h"
#include "collectors/api/reading.h"
#include "collectors/base/health.h"
#include "collectors/host/cpu_model.h"

#define EVENT_NAME_SIZE READING_NAME_SIZE
#define EVENT_UNIT_SIZE READING_UNIT_SIZE
#define EVENT_LIST_LIMIT 64

enum event_verdict {
    EVENT_FOUND,
    EVENT_ABSENT, /* another machine may have it */
    EVENT_WRONG
};

struct event {
    char name[EVENT_NAME_SIZE]; /* as typed, or its `name=` term */
    char unit[EVENT_UNIT_SIZE];
    double scale; /* from counts to the unit */
    /* One for each PMU that counts a share of it: kinds of core, or memory channels. */
    struct perf_request *parts;
    size_t part_count;
    enum event_verdict verdict;
    char problem[HEALTH_TEXT_SIZE];
};

/* True if it was found. Free the event either way. */
bool event_parse(struct event *event, const char *text, const char *sysfs);
void event_free(struct event *event);

/* The key of its readings, but for their place. */
struct reading_key event_reading_key(const struct event *event);

/* True if it asks a POWER processor for event-based branches. */
bool event_is_ebb(const struct event *event, const struct cpu_model *cpu);
/* Why an event that was not found cannot be measured. */
struct health event_obstacle(const struct event *event);

/* Takes the first event off a list such as "cycles, cpu/event=1,umask=2/". NULL is left at last. */
const char *event_list_next(const char **list, size_t *length);
/* True if the text ends between its two slashes. */
bool event_is_unclosed(const char *text);
