#include "agent/privsep/privileges.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "collectors/base/macros.h"

/* Enough for the rings of the largest host. */
#define RING_ALLOWANCE ((rlim_t)1 << 30)

static const cap_value_t perf_capabilities[] = {CAP_SYS_ADMIN, CAP_PERFMON};

static bool holds(cap_t set, cap_value_t capability)
{
    cap_flag_value_t value = CAP_CLEAR;

    return set && cap_get_flag(set, capability, CAP_PERMITTED, &value) == 0 && value == CAP_SET;
}

struct privileges privileges_read(void)
{
    cap_t set = cap_get_proc();
    struct privileges privileges = {
        .sys_admin = holds(set, CAP_SYS_ADMIN),
        .perfmon = holds(set, CAP_PERFMON),
        .under_seccomp = prctl(PR_GET_SECCOMP) != 0,
        .in_pod = getenv("KUBERNETES_SERVICE_HOST") != NULL,
    };

    cap_free(set);
    return privileges;
}

bool privileges_reach_code(void)
{
    cap_t set = cap_get_proc();
    bool reaches = holds(set, CAP_SYS_PTRACE) && holds(set, CAP_DAC_READ_SEARCH) &&
                   holds(set, CAP_SYSLOG) &&
                   (holds(set, CAP_CHECKPOINT_RESTORE) || holds(set, CAP_SYS_ADMIN));

    cap_free(set);
    return reaches;
}

static int keep_only(const cap_value_t *kept, size_t count)
{
    cap_t before = cap_get_proc(), after = cap_init();
    int err = before && after ? 0 : -ENOMEM;

    for (size_t i = 0; i < count && !err; i++) {
        if (holds(before, kept[i])) {
            cap_set_flag(after, CAP_PERMITTED, 1, &kept[i], CAP_SET);
            cap_set_flag(after, CAP_EFFECTIVE, 1, &kept[i], CAP_SET);
        }
    }
    /* This needs CAP_SETPCAP. Without it, no-new-privs keeps the bounding set out of reach. */
    for (cap_value_t capability = 0; capability < (cap_value_t)cap_max_bits(); capability++)
        cap_drop_bound(capability);
    /* An empty inheritable set empties the ambient one too. */
    if (!err && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || cap_set_proc(after)))
        err = -errno;
    cap_free(before);
    cap_free(after);
    return err;
}

int privileges_drop_all(void)
{
    return keep_only(NULL, 0);
}

int privileges_keep_perf(void)
{
    return keep_only(perf_capabilities, ARRAY_LENGTH(perf_capabilities));
}

int privileges_keep_code(void)
{
    cap_t set = cap_get_proc();
    const cap_value_t needed[] = {CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYSLOG,
                                  holds(set, CAP_CHECKPOINT_RESTORE) ? CAP_CHECKPOINT_RESTORE
                                                                     : CAP_SYS_ADMIN};

    cap_free(set);
    return keep_only(needed, ARRAY_LENGTH(needed));
}

uint64_t privileges_raise_limit(__rlimit_resource_t resource)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);

    struct rlimit raised = {limit.rlim_max, limit.rlim_max};

    return setrlimit(resource, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

void privileges_allow_rings(void)
{
    if (privileges_raise_limit(RLIMIT_MEMLOCK) < RING_ALLOWANCE)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RING_ALLOWANCE, RING_ALLOWANCE});
}
