/* A group's hot pages lie in CXL or persistent memory. */
#include "agent/analysis/findings/fixes.h"

/* Of its loads from memory. Where the kernel demotes pages, some are there by design. */
#define LARGE_SHARE 0.1
#define LARGE_SHARE_WITH_DEMOTION 0.25
/* What firmware usually says of such memory, as against 10 for a node's own. */
#define USUAL_DISTANCE 25

static const char *obstacle(const struct examination *examination)
{
    const struct topology *topology = examination->summary->topology;

    for (uint16_t node = 1; node < topology->node_count; node++)
        if (topology->nodes[node].has_memory && !topology->nodes[node].cpu_count)
            return NULL;
    return examination->sampler->info.sources & SOURCES_FAR_MEMORY
               ? NULL
               : "no node has memory without CPUs, and this CPU does not tell CXL from DRAM";
}

static enum outcome judge(const struct examination *examination, const struct workload *workload,
                          struct finding *finding)
{
    bool demotes = examination->facts && examination->facts->settings.demotes_pages;
    struct topk_part slow = {0};
    double dram_ops = 0;

    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);

        if (route.is_slow_tier)
            topk_part_add(&slow, part);
        dram_ops += route.is_dram ? part->ops : 0;
    }
    if (slow.samples < FINDING_LEAST_SAMPLES)
        return OUTCOME_NOTHING;

    double share = slow.ops / (slow.ops + dram_ops), latency = latency_of_loads(&slow).mean;
    uint16_t home = busiest_node(examination, workload);
    struct latency local = local_latency(examination, workload, home, latency, USUAL_DISTANCE);

    saving_add(&finding->saving, &slow, local.mean);
    finding->saving.variance = slow.ops * slow.ops * local.variance;
    if (!saving_matters(&finding->saving, workload))
        return OUTCOME_NOTHING;
    if (share < (demotes ? LARGE_SHARE_WITH_DEMOTION : LARGE_SHARE))
        return SET_ASIDE(
            finding,
            "A slow tier serves %.0f%% of its loads from memory, which is what such a tier is for.",
            100 * share);

    finding_say(finding,
                "%s has hot pages in slow memory: %.0f%% of its loads from memory come from CXL or "
                "persistent memory.",
                workload->name, 100 * share);
    finding_say(finding, "Each takes %.0f cycles, where DRAM would take about %.0f.", latency,
                local.mean);
    finding_note(finding, "slow_tier_share", share);
    finding_note(finding, "slow_latency_cycles", latency);
    finding_note(finding, "local_latency_cycles", local.mean);
    fix_by_promotion(examination, workload, finding);
    return OUTCOME_FOUND;
}

const struct rule slow_tier_rule = {"slow_tier", "hot pages in slow memory", obstacle, judge};
