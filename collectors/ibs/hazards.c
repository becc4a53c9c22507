#include "collectors/ibs/hazards.h"

#include "collectors/base/macros.h"
#include "collectors/host/kernel.h"
#include "collectors/perf/access.h"
#include "collectors/perf/pmu.h"

#define RAW_FAULT_FROM KERNEL(6, 14)
/* Some stable kernels have the fix too (b0a09142622a), but nothing on the host tells which. */
#define RAW_FAULT_UNTIL KERNEL(7, 1)

bool ibs_raw_is_unsafe_in(unsigned version)
{
    return version >= RAW_FAULT_FROM && version < RAW_FAULT_UNTIL;
}

bool ibs_raw_is_unsafe(const struct platform *platform)
{
    unsigned version = kernel_version(platform->roots.procfs);

    /* The swfilt term came with the faulty code. */
    return ibs_raw_is_unsafe_in(version) ||
           (version < RAW_FAULT_UNTIL &&
            file_exists(PMU_FOLDER "/format/swfilt", platform->roots.sysfs, "ibs_op"));
}

bool ibs_has_stray_nmis(const struct cpu_model *cpu)
{
    return cpu->vendor == VENDOR_AMD && cpu->family == 0x17;
}

struct health ibs_nmi_obstacle(const struct platform *platform)
{
    static const char *const sysctls[] = {"unknown_nmi_panic", "panic_on_unrecovered_nmi"};

    for (size_t i = 0; ibs_has_stray_nmis(&platform->cpu) && i < ARRAY_LENGTH(sysctls); i++)
        if (perf_sysctl(platform, sysctls[i], 0))
            return health_make(HEALTH_UNSUPPORTED, "nmi_panic",
                               "set that sysctl to 0; or, to run the agent at that risk, set "
                               "collectors.ibs.backend to perf or driver",
                               "IBS on Zen 1 and 2 can raise a stray NMI (erratum 1215), and "
                               "kernel.%s would make that a panic",
                               sysctls[i]);
    return HEALTH_OK;
}
