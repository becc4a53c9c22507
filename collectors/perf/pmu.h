/* The kernel's performance monitoring units, as sysfs lists them. */
#pragma once

#include "collectors/api/perf_request.h"
#include "collectors/host/cpuset.h"
#include "collectors/host/files.h"

#define PMU_FOLDER "%s/bus/event_source/devices/%s"

/* The entries of a folder, in natural order. A missing folder has none. */
struct listing {
    struct dirent **entries;
    size_t count;
};

struct listing pmu_list(const char *sysfs);
/* `part` is "events" or "format". Files such as NAME.scale are left out. */
struct listing pmu_list_part(const char *sysfs, const char *pmu, const char *part);
void listing_free(struct listing *listing);

/* False if there is no such PMU. */
bool pmu_read_type(const char *sysfs, const char *pmu, uint32_t *type);
/* True for the cores' own counters, of one kind of core or of all. */
bool pmu_is_core(const char *sysfs, const char *pmu);
/* True if the event takes one of those counters. */
bool pmu_counts_on_core(const char *sysfs, const struct perf_request *request);
/* True if it counts for a socket, die or cache, and so for no task. */
bool pmu_is_uncore(const char *sysfs, const char *pmu);
/* False for probes and tracers, which do more than count. */
bool pmu_is_harmless(const char *pmu);

/* The list of CPUs to open it on, or NULL if any will do. The caller frees it. */
char *pmu_read_cpus(const char *sysfs, const char *pmu);
bool pmu_serves(const char *sysfs, const char *pmu, uint32_t cpu);
