/* Counts a list of events for some tasks, and for all that they start. */
#pragma once

#include "collectors/api/reading.h"
#include "collectors/perf/backend.h"
#include "collectors/perf/counter_set.h"
#include "collectors/perf/event.h"

enum count_state {
    COUNT_COUNTED,
    COUNT_NOT_COUNTED, /* it opened, but never ran */
    COUNT_UNSUPPORTED,
    COUNT_SCHEDULED, /* these two are for event-based branches */
    COUNT_NOT_SCHEDULED,
};

struct counted_event {
    struct event event;
    size_t first_request;
    size_t request_count; /* 0 if it cannot be counted for a task */
    int ebb_fd;           /* negative if there is none */
    enum count_state state;
    struct count count;
};

struct counting {
    struct counted_event events[EVENT_LIST_LIMIT];
    size_t event_count;
    struct perf_request *requests;
    size_t request_count;
    struct counter_set *sets; /* one for each task */
    size_t set_count;
    int ebb_leader;
    char problem[EVENT_NAME_SIZE + HEALTH_TEXT_SIZE];
};

void counting_init(struct counting *counting);
/* Adds a list such as "cycles,msr/tsc/". False, with `problem` set, if it is wrong. */
bool counting_add(struct counting *counting, const char *list, const struct platform *platform);
/* Leaves the kernel out of each event that has no modifier, and says so in its name. */
void counting_keep_to_user(struct counting *counting);

/* Returns 0, or a negative errno with nothing left open. */
int counting_open(struct counting *counting, const struct task_list *tasks,
                  const struct platform *platform);
/* Sets each event's state and count, and hands over those that counted. */
void counting_finish(struct counting *counting, const struct reading_sink *sink);
void counting_free(struct counting *counting);

const char *count_state_name(enum count_state state);
