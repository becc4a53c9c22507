/* Opens an event without getting in the way of KVM's guests. */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/base/macros.h"

/*
 * Whether KVM hands the cores' counters over to its guests. It then refuses to create a VM while
 * any event on them would count guests.
 */
bool perf_guests_own_counters(const char *sysfs);

/* As `open_event` in struct platform, but leaves out guests that own their counters. */
int perf_open(const struct platform *platform, const struct perf_request *request, int leader);

/* Whether an event may have died, given for how long it was enabled between two reads. */
static inline bool perf_clock_is_behind(uint64_t enabled_ns, int64_t elapsed_ns)
{
    return (int64_t)enabled_ns <=
           elapsed_ns - (elapsed_ns < NS_PER_SECOND ? elapsed_ns : NS_PER_SECOND) / 10;
}
