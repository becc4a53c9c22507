#include "collectors/profilers/rights.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/perf/access.h"
#include "collectors/perf/pmu.h"

#define SYS_ADMIN_OR_PERFMON (UINT64_C(1) << 21 | UINT64_C(1) << 38)

/* Reads the numbers that follow `key`. Those that are missing are 0. */
static void numbers_after(const char *text, const char *key, int base, uint64_t *numbers,
                          size_t count)
{
    char *at = text ? strstr(text, key) : NULL;

    if (at)
        at += strlen(key);
    for (size_t i = 0; i < count; i++)
        numbers[i] = at ? strtoull(at, &at, base) : 0;
}

bool profiler_is_privileged(const char *procfs, int pid)
{
    char *status = file_read("%s/%d/status", procfs, pid);
    char *map = file_read("%s/%d/uid_map", procfs, pid);
    uint64_t capabilities, uids[2], range[3];

    numbers_after(status, "\nCapEff:", 16, &capabilities, 1);
    numbers_after(status, "\nUid:", 10, uids, 2);
    numbers_after(map, "", 10, range, 3);

    /* A kernel without user namespaces has no map. Only root can make another that maps every id.
     */
    bool is_initial = map ? range[2] == UINT32_MAX : !file_exists("%s/self/uid_map", procfs);

    free(status);
    free(map);
    /* A set-uid program has them too, under whatever name its caller linked to it. */
    return (capabilities & SYS_ADMIN_OR_PERFMON) && is_initial && uids[0] == uids[1];
}

enum hardware_use profiler_use_of_anyone(const struct platform *platform)
{
    int64_t level = perf_sysctl(platform, "perf_event_paranoid", 2);

    if (level > 2)
        return USES_NOTHING;
    /* Level 2 has them leave the kernel out, which IBS can do only with the swfilt term. */
    if (level == 2 && platform->cpu.has_ibs &&
        !file_exists(PMU_FOLDER "/format/swfilt", platform->roots.sysfs, "ibs_op"))
        return USES_COUNTERS;
    return USES_SAMPLER;
}
