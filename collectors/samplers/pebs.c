#include "collectors/samplers/pebs.h"

#include "collectors/perf/event.h"
#include "collectors/perf/pmu.h"

static bool parse_on(struct perf_request *request, const char *pmu, const char *terms,
                     const char *sysfs)
{
    char text[EVENT_NAME_SIZE];
    struct event event;

    snprintf(text, sizeof(text), "%s/%s", pmu, terms);

    bool found = event_parse(&event, text, sysfs);

    if (found)
        *request = event.parts[0];
    event_free(&event);
    return found;
}

static struct sampler_info describe(uint64_t period)
{
    return (struct sampler_info){
        .name = PEBS_NAME,
        .period = period,
        .measures = BIT(MEASURES_SAMPLES) | BIT(MEASURES_MEMORY) | BIT(MEASURES_LATENCY) |
                    BIT(MEASURES_HITM) | BIT(MEASURES_DTLB) | BIT(MEASURES_LOCKS),
        .sources = BIT(SOURCE_UNKNOWN) | BIT(SOURCE_L1) | BIT(SOURCE_L2) | BIT(SOURCE_L3) |
                   BIT(SOURCE_MISS_BUFFER) | BIT(SOURCE_REMOTE_CACHE) | SOURCES_DRAM,
        .dtlb_results = BIT(DTLB_HIT) | BIT(DTLB_MISS),
        .sees_only_loads = true,
    };
}

void pebs_backend(struct perf_backend *backend, uint64_t period, const struct platform *platform)
{
    const char *sysfs = platform->roots.sysfs;
    const struct sampler_info info = describe(period);
    const struct perf_request fields = {.period = period,
                                        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
                                                       PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |
                                                       PERF_SAMPLE_PHYS_ADDR};
    struct listing pmus = pmu_list(sysfs);

    perf_backend_init(backend, &info, &fields, perf_ring_bytes(period), platform);
    backend->decoder.payload = PAYLOAD_DATA_SOURCE;
    backend->kind_count = 0;
    for (size_t i = 0; i < pmus.count && backend->kind_count < MAX_CORE_KINDS; i++) {
        const char *pmu = pmus.entries[i]->d_name;
        struct perf_request loads;

        /* The same threshold as `perf mem`, so that the two can be compared. */
        if (platform->cpu.vendor != VENDOR_INTEL || !pmu_is_core(sysfs, pmu) ||
            !parse_on(&loads, pmu, "mem-loads,ldlat=30/P", sysfs))
            continue;

        struct core_kind *kind = perf_backend_add_kind(backend, &loads);

        /* Where this exists, the kernel gives no data backend without it. */
        kind->has_leader = parse_on(&kind->leader, pmu, "mem-loads-aux/", sysfs);
    }
    listing_free(&pmus);
    if (!backend->kind_count)
        backend->base.obstacle =
            health_make(HEALTH_UNSUPPORTED, "no_event", "run on an Intel host that has PEBS",
                        "this machine offers no PEBS load sampling");
}
