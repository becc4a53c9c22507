/*
 * Reading an event interrupts its CPU, and wakes it if it is idle. Counts are cumulative, so an
 * idle CPU can be left alone for a while with nothing lost.
 */
#pragma once

#include "collectors/host/cpu_busy.h"
#include "collectors/host/cpuset.h"

#define IDLE_READ_EVERY_SWEEPS 10

/* A zeroed one takes every CPU for busy. */
struct read_pacing {
    struct cpuset idle;
    unsigned sweeps;
};

/* Judges each CPU by two readings of its busy time. One that they do not tell of is busy. */
void read_pacing_judge(struct read_pacing *pacing, const struct cpu_busy *before,
                       const struct cpu_busy *now, int64_t elapsed_ns);
/* The CPUs that the next sweep is to leave alone. The idle ones take turns. */
void read_pacing_next(struct read_pacing *pacing, struct cpuset *resting);
