/* Whichever sampler of memory this machine has: IBS ops, through perf or the driver, or PEBS. */
#pragma once

#include "collectors/ibs/driver.h"
#include "collectors/perf/backend.h"

struct memory_sampler {
    const struct backend *backend; /* one of the two below; see its obstacle */
    struct perf_backend perf;
    struct driver_backend driver;
    bool is_pebs;
};

/* `cpu` is any that is online. The struct must not move afterwards. */
void memory_sampler_init(struct memory_sampler *sampler, uint64_t ibs_period, uint64_t pebs_period,
                         uint32_t cpu, const struct platform *platform);
