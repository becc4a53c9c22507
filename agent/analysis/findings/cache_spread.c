/* A group pays for loads from other L3 caches, and would fit in fewer. */
#include <math.h>

#include "agent/analysis/findings/fixes.h"
#include "agent/base/figures.h"

#define USUAL_L3_CYCLES 50

/* Without facts: what the eight cores of one cache can retire, at two ops in each nanosecond. */
#define OPS_PER_SECOND_OF_CACHE 16e9

static const char *obstacle(const struct examination *examination)
{
    if (!(examination->sampler->info.sources & BIT(SOURCE_NEAR_CACHE)))
        return "this CPU does not tell another L3 cache from its own, as Zen 4 and later do";
    if (examination->facts && examination->facts->cache_count == 1)
        return "this host has one L3 cache";
    return examination->has_nodes ? NULL : "this source does not say which cache served each group";
}

static bool is_claimed(const struct claim *claim, const struct cpu_pool *cache)
{
    for (unsigned i = 0; i < claim->cache_count; i++)
        if (claim->caches[i] == cache)
            return true;
    return false;
}

static double unclaimed_cpus(const struct examination *examination, const struct cpu_pool *cache)
{
    double idle = cache->idle_cpus;

    map_foreach (const struct workload, workload, &examination->workloads)
        if (is_claimed(&workload->claim, cache))
            idle -= workload->busy_cpus / workload->claim.cache_count;
    return idle;
}

/* The fewest caches of the node that hold it, the idlest first. Its own work counts as room. */
static bool choose_caches(struct claim *claim, const struct examination *examination, int32_t node,
                          double busy, unsigned allowed)
{
    const struct placement *facts = examination->facts;
    double cpus = 0, idle_cpus = 0;

    while (cpus < busy || idle_cpus + busy * claim->cache_count / allowed < busy ||
           !claim->cache_count) {
        const struct cpu_pool *idlest = NULL;

        for (const struct cpu_pool *cache = facts->caches;
             cache < facts->caches + facts->cache_count; cache++)
            if (cache->node == node && cache->list[0] && !is_claimed(claim, cache) &&
                (!idlest ||
                 unclaimed_cpus(examination, cache) > unclaimed_cpus(examination, idlest)))
                idlest = cache;
        if (!idlest || claim->cache_count == MAX_CLAIMED_CACHES ||
            2 * (claim->cache_count + 1) > allowed)
            return false;
        claim->caches[claim->cache_count++] = idlest;
        cpus += idlest->cpus;
        idle_cpus += unclaimed_cpus(examination, idlest);
    }
    return true;
}

/* Its loads from the DRAM of the nodes that it leaves become remote. */
static void subtract_distance(struct saving *saving, const struct examination *examination,
                              const struct workload *workload, uint16_t home)
{
    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);

        if (route.is_dram && route.cpu == route.memory && route.cpu != home &&
            route.cpu != NODE_UNKNOWN && part->ops > 0)
            saving_lose(saving, part,
                        latency_of_loads(part).mean *
                            (node_distance(examination, home, route.memory) - LOCAL_DISTANCE) /
                            LOCAL_DISTANCE);
    }
}

static void scale(struct saving *saving, double factor)
{
    *saving =
        (struct saving){saving->samples * factor, saving->cycles * factor, saving->squares * factor,
                        saving->products * factor, saving->variance};
}

static void describe(const struct workload *workload, const struct topk_part *loads,
                     double l3_cycles, struct finding *finding)
{
    finding_say(finding,
                "%s spends %.0f%% of its load cycles fetching data from other L3 caches, because "
                "its threads share that data and run under different ones.",
                workload->name, 100 * loads->weight / workload->cost.cycles);
    finding_say(finding, "Such a load takes %.0f cycles, and one from its own L3 about %.0f.",
                latency_of_loads(loads).mean, l3_cycles);
    finding_note(finding, "other_cache_latency_cycles", latency_of_loads(loads).mean);
    finding_note(finding, "l3_latency_cycles", l3_cycles);
}

/* Chooses its caches, and leaves of the saving what that choice gains. */
static enum outcome confine(const struct examination *examination, const struct workload *workload,
                            unsigned allowed, struct finding *finding)
{
    /* If it is misplaced too, that fix has chosen its node. */
    bool is_bound = workload->claim.node != NODE_UNKNOWN;
    uint16_t home = is_bound ? workload->claim.node : busiest_node(examination, workload);

    if (allowed == 1)
        return SET_ASIDE(finding, "It keeps to one L3 cache already, so the data that it finds in "
                                  "others is shared with another group or with the kernel.");

    bool has_room =
        choose_caches(&finding->claim, examination, examination_node(examination, home)->id,
                      workload->busy_cpus, allowed);
    struct saving saving = finding->saving;

    /* Under k caches, the data is in another one k - 1 times in k. */
    if (has_room)
        scale(&saving, 1 - (1 - 1.0 / finding->claim.cache_count) / (1 - 1.0 / allowed));
    if (!has_room || !saving_matters(&saving, workload))
        return SET_ASIDE(finding,
                         "It loads from other L3 caches, but keeps up to %s CPUs busy, and so few "
                         "caches as would help have no room for that.",
                         figure_cpus(workload->busy_cpus).text);
    if (!is_bound)
        subtract_distance(&saving, examination, workload, home);
    if (!saving_matters(&saving, workload))
        return SET_ASIDE(finding,
                         "It loads from other L3 caches, but its memory lies on several "
                         "nodes. Under fewer caches, remote loads would cost what it gains.");
    finding->saving = saving;
    return OUTCOME_FOUND;
}

static enum outcome judge(const struct examination *examination, const struct workload *workload,
                          struct finding *finding)
{
    const struct placement *facts = examination->facts;
    double l3_cycles = examination->l3_loads.samples >= FINDING_LEAST_SAMPLES
                           ? latency_of_loads(&examination->l3_loads).mean
                           : USUAL_L3_CYCLES;
    struct topk_part loads = {0};

    workload_foreach_part(part, workload) if (BIT(part->source) & SOURCES_OTHER_L3)
        topk_part_add(&loads, part);
    if (loads.weight <= 0)
        return OUTCOME_NOTHING;
    saving_add(&finding->saving, &loads, l3_cycles);
    /* What a contended line costs is that line's finding. */
    scale(&finding->saving, fmax(0, 1 - (workload->false_sharing.other_l3_cycles +
                                         workload->true_sharing.other_l3_cycles) /
                                            loads.weight));
    if (!saving_matters(&finding->saving, workload))
        return OUTCOME_NOTHING;

    if (!facts || !facts->cache_count || isnan(workload->busy_cpus)) {
        if ((double)workload->cells[GROUP_EVENTS] / examination->seconds > OPS_PER_SECOND_OF_CACHE)
            return SET_ASIDE(
                finding,
                "It loads from other L3 caches, but does more work than the cores of one could.");
        describe(workload, &loads, l3_cycles, finding);
        fix_by_caches(examination, workload, NULL, finding);
        return OUTCOME_FOUND;
    }

    unsigned allowed = workload->facts && workload->facts->caches ? workload->facts->caches
                                                                  : (unsigned)facts->cache_count;
    const struct claim *claim = &finding->claim;
    struct buffer cpus = {0};

    if (confine(examination, workload, allowed, finding) == OUTCOME_SET_ASIDE)
        return OUTCOME_SET_ASIDE;
    describe(workload, &loads, l3_cycles, finding);
    finding_say(
        finding,
        "It keeps up to %s CPUs busy, and may run under %u caches, though %u would hold it.",
        figure_cpus(workload->busy_cpus).text, allowed, claim->cache_count);
    if (claim->node != NODE_UNKNOWN)
        finding_say(finding, "Apply this after the fix that keeps it to node %d.",
                    examination_node(examination, claim->node)->id);
    finding_note(finding, "caches_allowed", allowed);
    finding_note(finding, "caches_needed", claim->cache_count);
    for (unsigned i = 0; i < claim->cache_count; i++)
        buffer_printf(&cpus, "%s%s", i ? "," : "", claim->caches[i]->list);
    fix_by_caches(examination, workload, buffer_text(&cpus), finding);
    finding->summary.failed |= cpus.failed;
    buffer_free(&cpus);
    return OUTCOME_FOUND;
}

const struct rule cache_spread_rule = {"cache_spread", "threads spread over L3 caches", obstacle,
                                       judge};
