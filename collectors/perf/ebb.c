#include "collectors/perf/ebb.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collectors/perf/open.h"

#define PMC_FIELD (UINT64_C(0xf) << 16)

bool ebb_names_counter(const struct perf_request *event)
{
    return event->config & PMC_FIELD;
}

/* The kernel also refuses one that is inherited, waits for an exec, or has a period or fields. */
int ebb_open(const struct perf_request *event, int32_t task, int leader,
             const struct platform *platform)
{
    struct perf_request request = *event;

    request.period = 0;
    request.cpu = ANY_CPU;
    request.task = task;
    request.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (leader == NO_LEADER)
        request.flags |= PIN_EXCLUSIVELY;
    return perf_open(platform, &request, leader);
}

void ebb_start(int leader)
{
    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

/* A pinned event that lost the hardware reads as empty, but only for as long as its task lives. */
bool ebb_was_scheduled(int leader)
{
    struct {
        uint64_t meaningless, running_ns;
    } reading;

    return read(leader, &reading, sizeof(reading)) == sizeof(reading) && reading.running_ns;
}
