#include "collectors/ibs/backends.h"

#include <linux/perf_event.h>

#include "collectors/host/kernel.h"
#include "collectors/ibs/hazards.h"
#include "collectors/ibs/raw.h"
#include "collectors/ibs/registers.h"
#include "collectors/perf/pmu.h"

#define LOST_WITHOUT_REGISTERS                                                                     \
    "so branches, page sizes, TLB refills and fetches are not measured, and a prefetch counts as " \
    "a load"

static const struct health raw_is_unsafe = {
    HEALTH_RUNNING, "no_raw_registers",
    "use Linux 7.1; or, if this kernel has commit b0a09142622a, set collectors.ibs.raw_registers "
    "to always",
    "asking this kernel for IBS's raw registers could crash it, " LOST_WITHOUT_REGISTERS};

static const struct health raw_is_off = {HEALTH_RUNNING, "no_raw_registers",
                                         "set collectors.ibs.raw_registers to auto",
                                         "raw registers are turned off, " LOST_WITHOUT_REGISTERS};

/* NULL if we ask for them. */
static const struct health *why_no_registers(const struct platform *platform)
{
    if (platform->raw_registers == RAW_OFF)
        return &raw_is_off;
    return platform->raw_registers == RAW_WHERE_SAFE && ibs_raw_is_unsafe(platform) ? &raw_is_unsafe
                                                                                    : NULL;
}

static struct health why_no_pmu(const struct platform *platform, const char *name)
{
    const struct cpu_model *cpu = &platform->cpu;

    if (cpu->vendor != VENDOR_AMD)
        return health_make(HEALTH_UNSUPPORTED, "not_amd",
                           "for memory samples, run on an AMD Zen processor (EPYC or Ryzen)",
                           "this is not an AMD CPU, and only AMD has IBS");
    if (cpu->is_virtual && !cpu->has_ibs)
        return health_make(HEALTH_UNSUPPORTED, "virtual_machine",
                           "run the agent on the host, or on a bare-metal instance",
                           "this is a virtual machine, and its hypervisor does not offer IBS");
    if (!cpu->has_ibs)
        return health_make(HEALTH_UNSUPPORTED, "bios",
                           "enable IBS in the BIOS (often under AMD CBS), then reboot",
                           "the CPU does not announce IBS, so it is off in the BIOS");
    return health_make(HEALTH_UNSUPPORTED, "no_pmu",
                       "look for an IBS firmware bug in dmesg and update the BIOS, or use a kernel "
                       "with CONFIG_PERF_EVENTS; in a container, mount the host's /sys",
                       "the CPU has IBS, but the kernel offers no %s PMU", name);
}

static bool has_term(const struct platform *platform, enum ibs_unit unit, const char *term)
{
    return file_exists(PMU_FOLDER "/format/%s", platform->roots.sysfs, ibs_unit_name(unit), term);
}

/* The kernel ignores an unknown latency filter without a word, so sysfs has to vouch for each. */
static struct health find_obstacle(const struct ibs_settings *settings,
                                   const struct platform *platform, int64_t *type)
{
    const char *name = ibs_unit_name(settings->unit);

    if (file_read_number(type, 10, PMU_FOLDER "/type", platform->roots.sysfs, name))
        return why_no_pmu(platform, name);
    if (ibs_quirks_of(&platform->cpu).before_zen)
        return ibs_too_old(&platform->cpu);
    if (settings->l3_miss_only && !has_term(platform, settings->unit, "l3missonly"))
        return health_make(HEALTH_UNSUPPORTED, "filter",
                           "turn l3_miss_only off, or use Zen 4 and Linux 5.19 or later",
                           "this CPU or kernel lacks the l3_miss_only filter of %s", name);
    if (settings->min_load_latency && !has_term(platform, settings->unit, "ldlat"))
        return health_make(HEALTH_UNSUPPORTED, "filter",
                           "set min_load_latency to 0, or use Zen 5 and Linux 6.15 or later",
                           "this CPU or kernel lacks the min_load_latency filter of %s", name);
    return HEALTH_OK;
}

static uint64_t config_of(const struct ibs_settings *settings)
{
    if (settings->unit == IBS_FETCH)
        return FETCH_CTL_RANDOMISE | (settings->l3_miss_only ? FETCH_CTL_L3_MISS_ONLY : 0);
    return (settings->count_cycles ? 0 : OP_CTL_COUNT_OPS) |
           (settings->l3_miss_only ? OP_CTL_L3_MISS_ONLY : 0);
}

/* The kernel sums up an op from Linux 6.1, and never a fetch. */
static struct health obstacle_to_summary(enum ibs_unit unit, const struct health *why_no_raw,
                                         const struct platform *platform)
{
    if (unit == IBS_FETCH)
        return health_make(HEALTH_UNSUPPORTED, why_no_raw->reason, why_no_raw->fix, "%s",
                           why_no_raw->cause);
    if (why_no_raw == &raw_is_off && kernel_version(platform->roots.procfs) < KERNEL(6, 1))
        return health_make(HEALTH_UNSUPPORTED, why_no_raw->reason, why_no_raw->fix,
                           "before Linux 6.1, only the raw registers tell of memory");
    return HEALTH_OK;
}

static void init_perf(struct perf_backend *backend, const struct ibs_settings *settings,
                      const struct ibs_quirks *quirks, const struct platform *platform)
{
    const struct health *why_no_raw = why_no_registers(platform);
    struct sampler_info info = ibs_sampler_info(settings, quirks, quirks->usual_caps);
    int64_t type = 0;
    struct health obstacle = find_obstacle(settings, platform, &type);
    struct perf_request request = {
        .type = (uint32_t)type,
        .config = config_of(settings),
        .config1 = settings->min_load_latency,
        .period = info.period,
        .sample_type = PERF_SAMPLE_PERIOD |
                       (why_no_raw ? PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT : PERF_SAMPLE_RAW),
    };

    snprintf(request.pmu, sizeof(request.pmu), "%s", ibs_unit_name(settings->unit));
    /* Some kernels blank the physical address in the registers, yet still fill in this field. */
    if (settings->unit == IBS_OP)
        request.sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR;
    if (why_no_raw) {
        info.measures &= ~(BIT(MEASURES_OP_DETAIL) | BIT(MEASURES_PREFETCHES));
        info.page_sizes = info.needs_address = 0;
        if (obstacle.state == HEALTH_RUNNING)
            obstacle = obstacle_to_summary(settings->unit, why_no_raw, platform);
    }
    perf_backend_init(backend, &info, &request, perf_ring_bytes(request.period), platform);
    backend->base.obstacle = obstacle;
    backend->base.caveat = why_no_raw;
    backend->base.slowest_rate = ibs_slowest_rate(settings);
    backend->decoder.from_ibs = backend->decoder.needs_exact_ip = true;
    if (why_no_raw)
        backend->decoder.payload = PAYLOAD_DATA_SOURCE;
    else
        ibs_use_raw_registers(&backend->decoder, settings->unit, quirks);
}

void ibs_backends_init(struct ibs_backends *backends, const struct ibs_settings *settings,
                       const struct platform *platform)
{
    ibs_driver_backend(&backends->driver, settings, platform);
    init_perf(&backends->perf, settings, &backends->driver.quirks, platform);
}
