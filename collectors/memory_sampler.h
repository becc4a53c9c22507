/* Whichever sampler of memory this machine has: IBS ops, through perf or the driver, or PEBS. */
#pragma once

#include "collectors/ibs/backends.h"
#include "collectors/perf/backend.h"

struct memory_sampler {
    const struct backend *backend; /* the one to use; see its obstacle */
    struct perf_backend *perf;     /* the same, unless the Toolkit's driver is loaded */
    struct ibs_backends ibs;
    struct perf_backend pebs;
    bool is_pebs;
};

/* `cpu` is any that is online. The struct must not move afterwards. */
void memory_sampler_init(struct memory_sampler *sampler, uint64_t ibs_period, uint64_t pebs_period,
                         uint32_t cpu, const struct platform *platform);
