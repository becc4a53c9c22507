#include "collectors/perf/counter_set.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collectors/perf/access.h"
#include "collectors/perf/open.h"

#define SOFTWARE_GROUP_LIMIT 32

struct group_reading {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[SOFTWARE_GROUP_LIMIT];
};

struct count count_between(const struct count *before, const struct count *now)
{
    struct count change = {0};

    if (now->events < before->events || now->enabled_ns < before->enabled_ns ||
        now->running_ns < before->running_ns)
        return change;
    change.enabled_ns = now->enabled_ns - before->enabled_ns;
    change.running_ns = now->running_ns - before->running_ns;
    if (change.running_ns > change.enabled_ns)
        change.running_ns = change.enabled_ns;
    if (change.running_ns) {
        __extension__ unsigned __int128 scaled = now->events - before->events;

        scaled = (scaled * change.enabled_ns + change.running_ns / 2) / change.running_ns;
        change.events = scaled > UINT64_MAX ? UINT64_MAX : (uint64_t)scaled;
    }
    return change;
}

void count_add(struct count *sum, const struct count *part)
{
    sum->events += part->events;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

static bool is_software(const struct perf_request *request)
{
    return request->type == PERF_TYPE_SOFTWARE || strcmp(request->pmu, "msr") == 0;
}

/* Software events stay apart from hardware ones, or they would be multiplexed with them. */
bool counters_share_reads(const struct perf_request *a, const struct perf_request *b)
{
    return is_software(a) == is_software(b) && (is_software(a) || strcmp(a->pmu, b->pmu) == 0);
}

static bool may_join(const struct counter_set *set, const struct perf_request *requests,
                     size_t leader, size_t index)
{
    size_t members = 0;

    if (set->counters[leader].fd < 0 || set->counters[leader].leader != leader ||
        !counters_share_reads(&requests[leader], &requests[index]))
        return false;
    for (size_t i = leader; i < index; i++)
        members += set->counters[i].fd >= 0 && set->counters[i].leader == leader;
    return members < (is_software(&requests[index]) ? SOFTWARE_GROUP_LIMIT : HARDWARE_GROUP_LIMIT);
}

static void open_counter(struct counter_set *set, const struct perf_request *requests, size_t index,
                         const struct counter_target *target, const struct platform *platform)
{
    struct counter *counter = &set->counters[index];
    struct perf_request request = requests[index];

    request.period = 0;
    request.precise_ip = 0;
    request.cpu = target->cpu;
    request.task = target->task;
    request.flags |= target->flags;
    request.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    /* The kernel refuses a member that cannot run together with the others. */
    for (counter->leader = 0; !target->ungrouped && counter->leader < index; counter->leader++) {
        if (!may_join(set, requests, counter->leader, index))
            continue;
        counter->fd = perf_open(platform, &request, set->counters[counter->leader].fd);
        if (counter->fd >= 0)
            return;
    }
    counter->leader = index;
    counter->fd = perf_open(platform, &request, NO_LEADER);
}

static bool leads(const struct counter_set *set, size_t index)
{
    return set->counters[index].fd >= 0 && set->counters[index].leader == index;
}

int counter_set_open(struct counter_set *set, const struct perf_request *requests, size_t count,
                     const struct counter_target *target, const struct platform *platform)
{
    *set = (struct counter_set){.counters = calloc(count + 1, sizeof(*set->counters))};
    if (!set->counters)
        return -ENOMEM;
    while (set->count < count) {
        const struct counter *counter = &set->counters[set->count];

        open_counter(set, requests, set->count++, target, platform);
        if (counter->fd < 0 && !perf_lacks_event(-counter->fd))
            return counter->fd;
    }
    /* If this fails, the group's clock stands still, which each caller looks out for. */
    for (size_t i = 0; !(target->flags & ENABLE_ON_EXEC) && i < count; i++)
        if (leads(set, i))
            ioctl(set->counters[i].fd, PERF_EVENT_IOC_ENABLE, 0);
    return 0;
}

/* Hotplug breaks a group up, and its leader then answers for itself alone. */
static void read_group(struct counter_set *set, size_t leader)
{
    struct group_reading reading = {0};
    size_t member = 0;

    if (read(set->counters[leader].fd, &reading, sizeof(reading)) <= 0)
        reading.count = 0;
    for (size_t i = leader; i < set->count; i++) {
        struct counter *counter = &set->counters[i];

        if (counter->fd < 0 || counter->leader != leader)
            continue;

        struct count now =
            member < reading.count
                ? (struct count){reading.values[member], reading.enabled_ns, reading.running_ns}
                : counter->read;

        counter->latest = count_between(&counter->read, &now);
        counter->read = now;
        member++;
    }
}

void counter_set_read(struct counter_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (leads(set, i))
            read_group(set, i);
}

void counter_set_close(struct counter_set *set)
{
    while (set->count--)
        if (set->counters[set->count].fd >= 0)
            close(set->counters[set->count].fd);
    free(set->counters);
    *set = (struct counter_set){0};
}
