#include "collectors/memory_sampler.h"

#include "collectors/ibs/hazards.h"
#include "collectors/samplers/pebs.h"

void memory_sampler_init(struct memory_sampler *sampler, uint64_t ibs_period, uint64_t pebs_period,
                         uint32_t cpu, const struct platform *platform)
{
    const struct ibs_settings settings = {.unit = IBS_OP, .period = ibs_period};

    sampler->is_pebs = platform->cpu.vendor == VENDOR_INTEL;
    sampler->perf = sampler->is_pebs ? &sampler->pebs : &sampler->ibs.perf;
    sampler->backend = &sampler->perf->base;
    if (sampler->is_pebs) {
        pebs_backend(&sampler->pebs, pebs_period, platform);
        return;
    }
    ibs_backends_init(&sampler->ibs, &settings, platform);

    struct backend *backend = ibs_driver_has_devices(&platform->roots, cpu)
                                  ? &sampler->ibs.driver.base
                                  : &sampler->perf->base;

    if (backend->obstacle.state == HEALTH_RUNNING)
        backend->obstacle = ibs_nmi_obstacle(platform);
    sampler->backend = backend;
}
