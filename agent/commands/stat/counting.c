#include "agent/commands/stat/counting.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/base/array.h"
#include "collectors/host/topology.h"
#include "collectors/perf/ebb.h"
#include "collectors/perf/pmu.h"

void counting_init(struct counting *counting)
{
    *counting = (struct counting){.ebb_leader = NO_LEADER};
}

static const char *add_requests(struct counting *counting, struct counted_event *one)
{
    struct perf_request *requests =
        ARRAY_EXTEND(counting->requests, counting->request_count, one->event.part_count);

    if (!requests)
        return "out of memory";
    one->first_request = (size_t)(requests - counting->requests);
    one->request_count = one->event.part_count;
    memcpy(requests, one->event.parts, one->request_count * sizeof(*requests));
    return NULL;
}

static bool is_named_earlier(const struct counting *counting, const struct counted_event *one)
{
    for (const struct counted_event *earlier = counting->events; earlier < one; earlier++)
        if (strcmp(earlier->event.name, one->event.name) == 0)
            return true;
    return false;
}

/* Returns what is wrong with it, or NULL. */
static const char *add_event(struct counting *counting, const char *text,
                             const struct platform *platform)
{
    if (counting->event_count == EVENT_LIST_LIMIT)
        return "more than 64 events; name fewer";

    struct counted_event *one = &counting->events[counting->event_count++];

    *one = (struct counted_event){.ebb_fd = -1};
    if (!event_parse(&one->event, text, platform->roots.sysfs))
        return one->event.problem;
    if (is_named_earlier(counting, one))
        return "it is named twice; remove one";
    if (pmu_is_uncore(platform->roots.sysfs, one->event.parts[0].pmu))
        return "it counts for a whole socket, and for no process; list it under "
               "collectors.counters";
    if (!event_is_ebb(&one->event, &platform->cpu))
        return add_requests(counting, one);
    return ebb_names_counter(&one->event.parts[0])
               ? NULL
               : "an event-based branch must name its counter, in bits 16 to 19";
}

bool counting_add(struct counting *counting, const char *list, const struct platform *platform)
{
    while (list) {
        char text[EVENT_NAME_SIZE + 1];
        size_t length;
        const char *start = event_list_next(&list, &length);

        snprintf(text, sizeof(text), "%.*s", (int)length, start);

        const char *problem = add_event(counting, text, platform);

        if (problem) {
            snprintf(counting->problem, sizeof(counting->problem), "\"%s\": %s", text, problem);
            return false;
        }
    }
    return true;
}

void counting_keep_to_user(struct counting *counting)
{
    for (size_t i = 0; i < counting->event_count; i++) {
        struct counted_event *one = &counting->events[i];
        size_t length = strlen(one->event.name);

        if (one->event.parts[0].flags)
            continue;
        snprintf(one->event.name + length, EVENT_NAME_SIZE - length, ":u");
        one->event.parts[0].flags = EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR;
        for (size_t j = 0; j < one->request_count; j++)
            counting->requests[one->first_request + j].flags = one->event.parts[0].flags;
    }
}

static void close_sets(struct counting *counting)
{
    while (counting->set_count)
        counter_set_close(&counting->sets[--counting->set_count]);
    free(counting->sets);
    counting->sets = NULL;
}

static void open_ebbs(struct counting *counting, int32_t task, const struct platform *platform)
{
    for (size_t i = 0; i < counting->event_count; i++) {
        struct counted_event *one = &counting->events[i];

        if (!one->request_count)
            one->ebb_fd = ebb_open(&one->event.parts[0], task, counting->ebb_leader, platform);
        if (counting->ebb_leader == NO_LEADER && one->ebb_fd >= 0)
            counting->ebb_leader = one->ebb_fd;
    }
    if (counting->ebb_leader != NO_LEADER)
        ebb_start(counting->ebb_leader);
}

/* Single events: a task gets only the counters that others leave, where a group may never fit. */
int counting_open(struct counting *counting, const struct task_list *tasks,
                  const struct platform *platform)
{
    counting->sets = calloc(tasks->count, sizeof(*counting->sets));

    int err = counting->sets ? 0 : -ENOMEM;

    for (size_t i = 0; !err && i < tasks->count; i++) {
        struct counter_target target = {ANY_CPU, tasks->ids[i], tasks->flags, .ungrouped = true};
        struct counter_set *set = &counting->sets[counting->set_count++];

        err = counter_set_open(set, counting->requests, counting->request_count, &target, platform);
        if (err == -ESRCH) {
            counter_set_close(set);
            counting->set_count--;
            err = 0;
        }
    }
    if (!err && !counting->set_count)
        err = -ESRCH;
    if (err)
        close_sets(counting);
    else
        open_ebbs(counting, tasks->ids[0], platform);
    return err;
}

/* On a hybrid part a task's time is split between its kinds of core, which is no multiplexing. */
static bool add_task(struct counted_event *one, const struct counter_set *set)
{
    struct count raw = {0};

    for (size_t i = 0; i < one->request_count; i++) {
        const struct counter *counter = &set->counters[one->first_request + i];

        if (counter->fd < 0)
            return false;
        raw.events += counter->read.events;
        raw.running_ns += counter->read.running_ns;
        if (raw.enabled_ns < counter->read.enabled_ns)
            raw.enabled_ns = counter->read.enabled_ns;
    }
    raw = count_between(&(struct count){0}, &raw);
    count_add(&one->count, &raw);
    return true;
}

static enum count_state settle(const struct counting *counting, struct counted_event *one)
{
    if (!one->request_count && one->ebb_fd < 0)
        return COUNT_UNSUPPORTED;
    if (!one->request_count)
        return ebb_was_scheduled(one->ebb_fd) ? COUNT_SCHEDULED : COUNT_NOT_SCHEDULED;
    for (size_t i = 0; i < counting->set_count; i++)
        if (!add_task(one, &counting->sets[i]))
            return COUNT_UNSUPPORTED;
    return one->count.running_ns ? COUNT_COUNTED : COUNT_NOT_COUNTED;
}

void counting_finish(struct counting *counting, const struct reading_sink *sink)
{
    for (size_t i = 0; i < counting->set_count; i++)
        counter_set_read(&counting->sets[i]);
    for (size_t i = 0; i < counting->event_count; i++) {
        struct counted_event *one = &counting->events[i];
        struct reading_key key = event_reading_key(&one->event);

        key.place = ID_UNKNOWN;
        one->state = settle(counting, one);
        /* Keeping to user code may have made two events the same. */
        if (one->state == COUNT_COUNTED && !is_named_earlier(counting, one))
            sink->take(sink->context, &key, &(struct reading_value){.count = one->count});
    }
}

void counting_free(struct counting *counting)
{
    close_sets(counting);
    for (size_t i = 0; i < counting->event_count; i++) {
        if (counting->events[i].ebb_fd >= 0)
            close(counting->events[i].ebb_fd);
        event_free(&counting->events[i].event);
    }
    free(counting->requests);
}

const char *count_state_name(enum count_state state)
{
    static const char *const names[] = {
        [COUNT_COUNTED] = "counted",
        [COUNT_NOT_COUNTED] = "not_counted",
        [COUNT_UNSUPPORTED] = "unsupported",
        [COUNT_SCHEDULED] = "scheduled",
        [COUNT_NOT_SCHEDULED] = "not_scheduled",
    };

    return names[state];
}
