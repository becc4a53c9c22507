#include "collectors/memory_sampler.h"

#include "collectors/ibs/backends.h"
#include "collectors/ibs/hazards.h"
#include "collectors/samplers/pebs.h"

void memory_sampler_init(struct memory_sampler *sampler, uint64_t ibs_period, uint64_t pebs_period,
                         uint32_t cpu, const struct platform *platform)
{
    const struct ibs_settings settings = {.unit = IBS_OP, .period = ibs_period};

    sampler->backend = &sampler->perf.base;
    sampler->is_pebs = platform->cpu.vendor == VENDOR_INTEL;
    if (sampler->is_pebs) {
        pebs_backend(&sampler->perf, pebs_period, platform);
        return;
    }
    ibs_perf_backend(&sampler->perf, &settings, platform);
    ibs_driver_backend(&sampler->driver, &settings, platform);

    struct backend *backend =
        ibs_driver_has_devices(&platform->roots, cpu) ? &sampler->driver.base : &sampler->perf.base;

    if (backend->obstacle.state == HEALTH_RUNNING)
        backend->obstacle = ibs_nmi_obstacle(platform);
    sampler->backend = backend;
}
