#include "agent/commands/doctor/checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/privsep/opener.h"
#include "collectors/ibs/driver.h"
#include "collectors/ibs/hazards.h"
#include "collectors/perf/access.h"

/* Standard streams, the opener's socket, timers and the like. */
#define OWN_DESCRIPTORS 10
/* Fewer memory samples than this prove nothing about their addresses. */
#define LEAST_EVIDENCE 3

#define FINE(...) ((struct finding){VERDICT_OK, health_make(HEALTH_RUNNING, "ok", "", __VA_ARGS__)})

#define FAULT(verdict, fix, ...)                                                                   \
    ((struct finding){verdict, health_make(HEALTH_FAILED, "", fix, __VA_ARGS__)})

static const struct health *failure_for(const struct trial *trial, const char *reason)
{
    for (size_t i = 0; i < trial->status.count; i++)
        if (strcmp(trial->status.entries[i].health.reason, reason) == 0)
            return &trial->status.entries[i].health;
    return NULL;
}

static struct finding judge_paranoid(const struct platform *platform, const struct trial *trial)
{
    struct health health = perf_explain_paranoid(platform);

    if (strcmp(status_find(&trial->status, "ibs")->backend, "driver") == 0)
        return FINE("the Toolkit's driver does not depend on it");
    if (health.state != HEALTH_RUNNING)
        return (struct finding){VERDICT_PROBLEM, health};
    return FINE("level %" PRId64 " lets us sample",
                perf_sysctl(platform, "perf_event_paranoid", 2));
}

static struct finding judge_seccomp(const struct platform *platform, const struct trial *trial)
{
    if (failure_for(trial, "seccomp"))
        return (struct finding){VERDICT_PROBLEM, perf_explain_seccomp(platform)};
    return FINE(platform->privileges.under_seccomp ? "a filter is on, and refused nothing"
                                                   : "no filter");
}

static struct finding judge_locked_memory(const struct platform *platform,
                                          const struct trial *trial)
{
    uint64_t allowed = (uint64_t)perf_sysctl(platform, "perf_event_mlock_kb", 516) * 1024 *
                       cpuset_count(&trial->topology->online);
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);

    bool fits = trial->needs.locked_bytes <= allowed ||
                trial->needs.locked_bytes - allowed <= limit.rlim_cur ||
                perf_sysctl(platform, "perf_event_paranoid", 2) < 0;

    if (!fits || failure_for(trial, "locked_memory"))
        return (struct finding){VERDICT_PROBLEM,
                                perf_explain_locked_memory(platform, trial->needs.ring_bytes)};
    return FINE("the rings need %" PRIu64 " kB", trial->needs.locked_bytes / 1024);
}

static struct finding judge_descriptors(const struct platform *platform, const struct trial *trial)
{
    uint64_t needed = trial->needs.descriptors + OWN_DESCRIPTORS + OPENER_SPARE_DESCRIPTORS;
    struct rlimit limit = {0};

    (void)platform;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (needed > limit.rlim_cur || failure_for(trial, "descriptors"))
        return (struct finding){VERDICT_PROBLEM, perf_explain_descriptors()};
    return FINE("%" PRIu64 " needed, %" PRIu64 " allowed", needed, (uint64_t)limit.rlim_cur);
}

static struct finding judge_addresses(const struct platform *platform, const struct trial *trial)
{
    static const char fix[] = "set collectors.ibs.raw_registers to off; or use Linux 7.1, or a "
                              "stable kernel with commit b0a09142622a";
    uint64_t seen = trial->with_address + trial->without_address;

    /* Privileged tasks keep their addresses even on such a kernel, so most is enough. */
    if (seen >= LEAST_EVIDENCE && trial->without_address > trial->with_address)
        return FAULT(VERDICT_WARNING, fix,
                     "this kernel blanked the physical address of %" PRIu64 " of %" PRIu64
                     " samples, so TLB figures are missing; its check for that can crash the host",
                     trial->without_address, seen);
    if (platform->cpu.has_ibs && platform->raw_registers == RAW_ALWAYS &&
        ibs_raw_is_unsafe(platform))
        return FAULT(VERDICT_WARNING, fix,
                     "raw registers are forced on; unless this kernel has the fix, that blanks "
                     "physical addresses and can crash the host");
    if (seen >= LEAST_EVIDENCE && !trial->without_address)
        return FINE("present in all %" PRIu64 " memory samples", seen);
    return FINE("no sign that this kernel blanks them");
}

static struct finding judge_driver(const struct platform *platform, const struct trial *trial)
{
    const struct status_entry *ibs = status_find(&trial->status, "ibs");
    char path[DRIVER_PATH_SIZE];
    struct stat file;
    bool has_devices = stat(ibs_driver_path(path, &platform->roots,
                                            cpuset_next(&trial->topology->online, 0), IBS_OP),
                            &file) == 0;

    if (!has_devices && !file_exists("%s/class/ibs", platform->roots.sysfs))
        return FINE("the AMD IBS Toolkit's module is not loaded");
    if (strcmp(ibs->backend, "perf") == 0)
        return FAULT(VERDICT_PROBLEM,
                     "unload it, or let the agent see /dev/cpu with the backend auto or driver",
                     "the AMD IBS Toolkit's module is loaded, which silences IBS through perf");
    if (has_devices && (file.st_mode & S_IROTH))
        return FAULT(VERDICT_WARNING,
                     "restrict them with a udev rule: SUBSYSTEM==\"ibs\", MODE=\"0600\"",
                     "devices such as %s are readable by everyone, and give away kernel and "
                     "physical addresses",
                     path);
    return FINE("the AMD IBS Toolkit's module is loaded");
}

const struct check checks[] = {
    {"perf_event_paranoid", judge_paranoid}, {"seccomp", judge_seccomp},
    {"locked_memory", judge_locked_memory},  {"descriptors", judge_descriptors},
    {"physical_addresses", judge_addresses}, {"toolkit_driver", judge_driver},
};

const size_t check_count = ARRAY_LENGTH(checks);

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {
        [VERDICT_OK] = "ok", [VERDICT_WARNING] = "warning", [VERDICT_PROBLEM] = "problem"};

    return names[verdict];
}
