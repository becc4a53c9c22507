#include "collectors/perf/access.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>

/* Debian and Ubuntu add this level, at which CAP_PERFMON is not enough. */
#define PARANOID_ADMIN_ONLY 3

#define ADD_TO_POD(what)                                                                           \
    "add " what " to the pod's securityContext.capabilities (the chart's `capabilities`)"

int64_t perf_sysctl(const struct platform *platform, const char *name, int64_t otherwise)
{
    file_read_number(&otherwise, 10, "%s/sys/kernel/%s", platform->roots.procfs, name);
    return otherwise;
}

struct health perf_explain_paranoid(const struct platform *platform)
{
    int64_t level = perf_sysctl(platform, "perf_event_paranoid", 2);
    const struct privileges *has = &platform->privileges;

    if (level <= 0 || has->sys_admin || (has->perfmon && level < PARANOID_ADMIN_ONLY))
        return HEALTH_OK;
    if (level >= PARANOID_ADMIN_ONLY)
        return health_make(HEALTH_DENIED, "paranoid",
                           has->in_pod ? ADD_TO_POD("SYS_ADMIN")
                                       : "run as root or grant CAP_SYS_ADMIN; or set "
                                         "kernel.perf_event_paranoid=2 and grant CAP_PERFMON",
                           "kernel.perf_event_paranoid is %" PRId64
                           ", which needs CAP_SYS_ADMIN; CAP_PERFMON is not enough",
                           level);
    return health_make(
        HEALTH_DENIED, "paranoid",
        has->in_pod ? ADD_TO_POD("PERFMON")
                    : "run as root, grant CAP_PERFMON, or set kernel.perf_event_paranoid=0",
        "kernel.perf_event_paranoid is %" PRId64 ", which needs CAP_PERFMON or CAP_SYS_ADMIN",
        level);
}

/* CRI-O's default profile wants SYS_ADMIN up to 1.30, and both up to 1.35. */
struct health perf_explain_seccomp(const struct platform *platform)
{
    const struct privileges *has = &platform->privileges;
    const char *in_pod = has->sys_admin && has->perfmon
                             ? "set the pod's securityContext.seccompProfile to Unconfined, or to "
                               "one that allows perf_event_open"
                             : ADD_TO_POD("both PERFMON and SYS_ADMIN");

    return health_make(
        HEALTH_DENIED, "seccomp",
        has->in_pod ? in_pod
                    : "allow perf_event_open in the seccomp profile of the container or unit",
        "a seccomp filter refuses perf_event_open");
}

static uint64_t soft_limit(int resource)
{
    struct rlimit limit = {0};

    getrlimit((__rlimit_resource_t)resource, &limit);
    return limit.rlim_cur;
}

struct health perf_explain_descriptors(void)
{
    return health_make(HEALTH_FAILED, "descriptors",
                       "raise the hard limit: ulimit -Hn, or LimitNOFILE in the unit",
                       "the limit of %" PRIu64 " open files (RLIMIT_NOFILE) is too low: each "
                       "sampler and counter needs a descriptor for each CPU",
                       soft_limit(RLIMIT_NOFILE));
}

struct health perf_explain_locked_memory(const struct platform *platform, size_t bytes_per_cpu)
{
    return health_make(HEALTH_FAILED, "locked_memory",
                       platform->privileges.in_pod
                           ? ADD_TO_POD("SYS_RESOURCE")
                           : "raise kernel.perf_event_mlock_kb, or the hard limit: ulimit -Hl, or "
                             "LimitMEMLOCK in the unit",
                       "too little locked memory for rings of %zu kB on each CPU: "
                       "kernel.perf_event_mlock_kb is %" PRId64 " and RLIMIT_MEMLOCK is %" PRIu64
                       " kB",
                       bytes_per_cpu / 1024, perf_sysctl(platform, "perf_event_mlock_kb", 0),
                       soft_limit(RLIMIT_MEMLOCK) / 1024);
}

static struct health explain_refusal(const struct platform *platform, int error)
{
    struct health paranoid = perf_explain_paranoid(platform);

    /* The paranoid level answers EACCES; filters nearly always answer EPERM. */
    if (platform->privileges.under_seccomp && error == EPERM)
        return perf_explain_seccomp(platform);
    if (paranoid.state != HEALTH_RUNNING)
        return paranoid;
    return health_make(
        HEALTH_DENIED, "policy",
        platform->privileges.in_pod
            ? "set the pod's securityContext.seLinuxOptions.type to spc_t, or its appArmorProfile "
              "to Unconfined; and keep hostUsers true"
            : "run outside any user namespace, and allow perf_event_open in SELinux, "
              "AppArmor or seccomp",
        "perf_event_open is refused although our capabilities look sufficient: %s",
        strerror(error));
}

bool perf_lacks_event(int error)
{
    return error == ENOENT || error == EOPNOTSUPP || error == EINVAL || error == ENODATA ||
           error == EPROTO; /* the opener's word */
}

struct health perf_explain_open(const struct platform *platform, const char *event, uint32_t cpu,
                                int error)
{
    if (perf_lacks_event(error))
        return health_make(HEALTH_UNSUPPORTED, "no_event", "choose an event that this machine has",
                           "this machine cannot measure %s (%s)", event, strerror(error));
    switch (error) {
    case EACCES:
    case EPERM:
        return explain_refusal(platform, error);
    case ENOSYS:
        if (platform->privileges.under_seccomp)
            return perf_explain_seccomp(platform);
        return health_make(HEALTH_UNSUPPORTED, "no_perf", "use a kernel with CONFIG_PERF_EVENTS",
                           "this kernel has no perf_event_open");
    case EMFILE:
        return perf_explain_descriptors();
    default:
        return health_make(HEALTH_FAILED, "open_failed",
                           "it is tried again by itself; if it lasts, leave the CPU out of `cpus`",
                           "cannot open %s on CPU %u: %s", event, cpu, strerror(error));
    }
}
