#include "collectors/ibs/unit.h"

#include <stdio.h>

#include "collectors/ibs/registers.h"

/* A chain of dependent DRAM loads, the slowest useful work, still retires this many a second. */
#define SLOWEST_RATE 20000000

#define USUAL_PAGE_SIZES (BIT(PAGE_4K) | BIT(PAGE_2M) | BIT(PAGE_1G))

const char *ibs_unit_name(enum ibs_unit unit)
{
    return unit == IBS_OP ? "ibs_op" : "ibs_fetch";
}

struct ibs_settings ibs_settings_of(enum ibs_unit unit, uint64_t ctl, uint64_t config1)
{
    if (unit == IBS_FETCH)
        return (struct ibs_settings){.unit = unit, .l3_miss_only = ctl & FETCH_CTL_L3_MISS_ONLY};
    return (struct ibs_settings){
        .unit = unit,
        .count_cycles = !(ctl & OP_CTL_COUNT_OPS),
        .l3_miss_only = ctl & OP_CTL_L3_MISS_ONLY,
        .min_load_latency =
            ctl & OP_CTL_LATENCY_FILTER ? OP_CTL_LATENCY_THRESHOLD(ctl) : config1 & 0xfff,
    };
}

static bool is_filtered(const struct ibs_settings *settings)
{
    return settings->l3_miss_only || settings->min_load_latency;
}

static void describe_op(struct sampler_info *info, const struct ibs_settings *settings,
                        const struct ibs_quirks *quirks, uint32_t caps)
{
    info->measures |= BIT(MEASURES_MEMORY) | BIT(MEASURES_PREFETCHES) | BIT(MEASURES_DTLB) |
                      BIT(MEASURES_LOCKS) | BIT(MEASURES_OP_DETAIL) | BIT(MEASURES_LATENCY);
    info->dtlb_results = BIT(DTLB_L1_HIT) | BIT(DTLB_L2_HIT) | BIT(DTLB_MISS);
    if (caps & CAPS_ZEN4)
        info->needs_address = BIT(FACT_TLB_REFILL);
    if (caps & CAPS_DTLB_PAGE_SIZE)
        info->needs_address |= BIT(FACT_DTLB) | BIT(FACT_PAGE_SIZE);
    if (!quirks->no_line_state)
        info->measures |= BIT(MEASURES_HITM);

    info->sources = BIT(SOURCE_UNKNOWN) | BIT(SOURCE_UNCACHED) | BIT(SOURCE_L1) | BIT(SOURCE_L2) |
                    BIT(SOURCE_REMOTE_CACHE) | SOURCES_DRAM | BIT(SOURCE_IO) |
                    BIT(SOURCE_MISS_BUFFER);
    if (caps & CAPS_ZEN4)
        info->sources |= BIT(SOURCE_L3) | BIT(SOURCE_NEAR_CACHE) | SOURCES_FAR_MEMORY;
    else
        info->sources |= BIT(SOURCE_NODE_CACHE);
    if (is_filtered(settings))
        info->sources &= ~(BIT(SOURCE_L1) | BIT(SOURCE_L2) | BIT(SOURCE_L3));
}

static void describe_fetch(struct sampler_info *info, const struct ibs_quirks *quirks,
                           uint32_t caps)
{
    info->measures |= BIT(MEASURES_FETCHES);
    info->traits = BIT(TRAIT_MISS_L2) | BIT(TRAIT_MISS_ITLB_L1) | BIT(TRAIT_MISS_ITLB_L2);
    info->needs_address = BIT(FACT_PAGE_SIZE);
    if (quirks->fetch_needs_address)
        info->needs_address |= BIT(FACT_FETCH_RESULTS) | BIT(FACT_TLB_REFILL);
    if (quirks->milan_errata)
        info->page_sizes |= BIT(PAGE_16K);
    else
        info->traits |= BIT(TRAIT_MISS_L1);
    if (quirks->maybe_milan)
        info->page_sizes = 0;
    if (caps & CAPS_ZEN4)
        info->traits |= BIT(TRAIT_MISS_OP_CACHE) | BIT(TRAIT_MISS_L3);
}

struct sampler_info ibs_sampler_info(const struct ibs_settings *settings,
                                     const struct ibs_quirks *quirks, uint32_t caps)
{
    struct sampler_info info = {
        .period = settings->period - settings->period % IBS_PERIOD_STEP,
        .measures = BIT(MEASURES_SAMPLES),
        .page_sizes = USUAL_PAGE_SIZES,
    };
    const char *filter = settings->min_load_latency ? "_ldlat" : "_l3miss";

    snprintf(info.name, sizeof(info.name), "%s%s%s", ibs_unit_name(settings->unit),
             settings->count_cycles ? "_cycles" : "", is_filtered(settings) ? filter : "");
    if (quirks->before_zen)
        return info;
    if (settings->unit == IBS_OP)
        describe_op(&info, settings, quirks, caps);
    else
        describe_fetch(&info, quirks, caps);
    return info;
}

uint64_t ibs_slowest_rate(const struct ibs_settings *settings)
{
    return is_filtered(settings) ? 0 : SLOWEST_RATE;
}

struct health ibs_too_old(const struct cpu_model *cpu)
{
    return health_make(HEALTH_UNSUPPORTED, "old_cpu", "run on Zen 1 or later",
                       "the IBS of AMD family %#x is not decoded", cpu->family);
}
