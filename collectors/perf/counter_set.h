/* Events that only count, open on one CPU or one task, in as few groups as will run. */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/api/reading.h"

/* The kernel accepts a group that needs every counter, and then never runs it beside a watchdog. */
#define HARDWARE_GROUP_LIMIT 4

struct counter {
    int fd;            /* or the negative errno with which the kernel refused this event */
    size_t leader;     /* an index in the set */
    struct count read; /* the kernel's own totals, as last read */
    struct count latest;
};

struct counter_set {
    struct counter *counters; /* one for each request */
    size_t count;
};

struct counter_target {
    uint32_t cpu;
    int32_t task;
    uint32_t flags; /* added to each request's */
    bool ungrouped;
};

/*
 * Opens the events and, unless they wait for an exec, starts them. Returns 0 even if the kernel
 * refuses some or all as events, or else a negative errno. Close the set either way.
 */
int counter_set_open(struct counter_set *set, const struct perf_request *requests, size_t count,
                     const struct counter_target *target, const struct platform *platform);
/* Whether two events may be in one group, and so be read with one interrupt. */
bool counters_share_reads(const struct perf_request *a, const struct perf_request *b);
/* Updates each `latest`. Each group interrupts the CPU once. */
void counter_set_read(struct counter_set *set);
void counter_set_close(struct counter_set *set);

/* The change between two of the kernel's totals. Scaling the totals would make them fall. */
struct count count_between(const struct count *before, const struct count *now);
void count_add(struct count *sum, const struct count *part);
