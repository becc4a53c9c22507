#include "collectors/memory_sampler.h"

#include "collectors/ibs/hazards.h"
#include "collectors/ibs/pmu.h"
#include "collectors/samplers/pebs.h"

void memory_sampler_init(struct memory_sampler *sampler, uint64_t ibs_period, uint64_t pebs_period,
                         uint32_t cpu, const struct platform *platform)
{
    const struct ibs_settings settings = {.unit = IBS_OP, .period = ibs_period};

    sampler->source = &sampler->perf.base;
    sampler->is_pebs = platform->cpu.vendor == VENDOR_INTEL;
    if (sampler->is_pebs) {
        pebs_source(&sampler->perf, pebs_period, platform);
        return;
    }
    ibs_pmu_source(&sampler->perf, &settings, platform);
    ibs_driver_source(&sampler->driver, &settings, platform);

    struct source *source =
        ibs_driver_has_devices(&platform->roots, cpu) ? &sampler->driver.base : &sampler->perf.base;

    if (source->obstacle.state == HEALTH_RUNNING)
        source->obstacle = ibs_nmi_obstacle(platform);
    sampler->source = source;
}
