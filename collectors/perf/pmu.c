#include "collectors/perf/pmu.h"

#include <fnmatch.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/macros.h"

static int is_plain(const struct dirent *entry)
{
    return !strchr(entry->d_name, '.');
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

struct listing pmu_list_part(const char *sysfs, const char *pmu, const char *part)
{
    struct listing listing = {0};
    char path[PATH_MAX];

    snprintf(path, sizeof(path), PMU_FOLDER "/%s", sysfs, pmu, part);

    int count = scandir(path, &listing.entries, *part ? is_plain : is_visible, versionsort);

    listing.count = count < 0 ? 0 : (size_t)count;
    return listing;
}

struct listing pmu_list(const char *sysfs)
{
    return pmu_list_part(sysfs, "", "");
}

void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->entries[i]);
    free(listing->entries);
}

bool pmu_read_type(const char *sysfs, const char *pmu, uint32_t *type)
{
    int64_t number;

    if (strchr(pmu, '/') || file_read_number(&number, 10, PMU_FOLDER "/type", sysfs, pmu))
        return false;
    *type = (uint32_t)number;
    return true;
}

bool pmu_is_core(const char *sysfs, const char *pmu)
{
    return strcmp(pmu, "cpu") == 0 || file_exists(PMU_FOLDER "/cpus", sysfs, pmu);
}

bool pmu_counts_on_core(const char *sysfs, const struct perf_request *request)
{
    if (request->type < PERF_TYPE_MAX)
        return request->type == PERF_TYPE_HARDWARE || request->type == PERF_TYPE_HW_CACHE ||
               request->type == PERF_TYPE_RAW;
    return pmu_is_core(sysfs, request->pmu);
}

bool pmu_is_uncore(const char *sysfs, const char *pmu)
{
    return *pmu && !pmu_is_core(sysfs, pmu) && file_exists(PMU_FOLDER "/cpumask", sysfs, pmu);
}

bool pmu_is_harmless(const char *pmu)
{
    static const char *const tracers[] = {"tracepoint", "breakpoint", "?probe",
                                          "intel_pt",   "intel_bts",  "cs_etm",
                                          "arm_spe*",   "hisi_ptt*",  "vpa_dtl"};

    for (size_t i = 0; i < ARRAY_LENGTH(tracers); i++)
        if (fnmatch(tracers[i], pmu, 0) == 0)
            return false;
    return true;
}

char *pmu_read_cpus(const char *sysfs, const char *pmu)
{
    if (!*pmu)
        return NULL;
    return file_read(PMU_FOLDER "/%s", sysfs, pmu, pmu_is_core(sysfs, pmu) ? "cpus" : "cpumask");
}

bool pmu_serves(const char *sysfs, const char *pmu, uint32_t cpu)
{
    char *list = pmu_read_cpus(sysfs, pmu);
    struct cpuset cpus = {0};
    bool serves = !list || (cpuset_add_list(&cpus, list) && cpuset_has(&cpus, cpu));

    free(list);
    return serves;
}
