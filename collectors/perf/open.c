#include "collectors/perf/open.h"

#include <errno.h>
#include <stdlib.h>

#include "collectors/base/macros.h"
#include "collectors/perf/pmu.h"

bool perf_guests_own_counters(const char *sysfs)
{
    static const char *const modules[] = {"kvm_amd", "kvm_intel"};
    bool is_on = false;

    for (size_t i = 0; i < ARRAY_LENGTH(modules); i++) {
        char *value = file_read("%s/module/%s/parameters/enable_mediated_pmu", sysfs, modules[i]);

        is_on |= value && (*value == 'Y' || *value == '1');
        free(value);
    }
    return is_on;
}

int perf_open(const struct platform *platform, const struct perf_request *request, int leader)
{
    const char *sysfs = platform->roots.sysfs;
    struct perf_request allowed = *request;

    if (pmu_counts_on_core(sysfs, request) && perf_guests_own_counters(sysfs)) {
        /* An event for guests alone would count nothing, and look like a measured 0. */
        if (request->flags & EXCLUDE_HOST)
            return -EOPNOTSUPP;
        allowed.flags |= EXCLUDE_GUEST;
    }
    return platform->open_event(platform->opener, &allowed, leader);
}
