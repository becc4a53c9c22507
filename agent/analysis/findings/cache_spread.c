/* A group pays for loads from other L3 caches, and would fit in fewer. */
#include <math.h>

#include "agent/analysis/findings/fixes.h"
#include "agent/base/figures.h"

#define USUAL_L3_CYCLES 50
#define MAX_CACHES 4
/* Without facts: what the eight cores of one cache can retire, at two ops in each nanosecond. */
#define OPS_PER_SECOND_OF_CACHE 16e9

struct cache_choice {
    const struct cpu_pool *caches[MAX_CACHES];
    unsigned count, allowed;
    double cpus, idle_cpus;
};

static const char *obstacle(const struct examination *examination)
{
    if (!(examination->sampler->info.sources & BIT(SOURCE_NEAR_CACHE)))
        return "this CPU does not tell another L3 cache from its own, as Zen 4 and later do";
    if (examination->facts && examination->facts->cache_count == 1)
        return "this host has one L3 cache";
    return examination->has_nodes ? NULL : "this source does not say which cache served each group";
}

static bool is_chosen(const struct cache_choice *choice, const struct cpu_pool *cache)
{
    for (unsigned i = 0; i < choice->count; i++)
        if (choice->caches[i] == cache)
            return true;
    return false;
}

/* The fewest caches of its node that hold it, the idlest first. Its own work there counts as room.
 */
static bool choose_caches(struct cache_choice *choice, const struct placement *facts, int32_t node,
                          double busy)
{
    while (choice->cpus < busy ||
           choice->idle_cpus + busy * choice->count / choice->allowed < busy || !choice->count) {
        const struct cpu_pool *idlest = NULL;

        for (const struct cpu_pool *cache = facts->caches;
             cache < facts->caches + facts->cache_count; cache++)
            if (cache->node == node && cache->list[0] && !is_chosen(choice, cache) &&
                (!idlest || cache->idle_cpus > idlest->idle_cpus))
                idlest = cache;
        if (!idlest || choice->count == MAX_CACHES || 2 * (choice->count + 1) > choice->allowed)
            return false;
        choice->caches[choice->count++] = idlest;
        choice->cpus += idlest->cpus;
        choice->idle_cpus += idlest->idle_cpus;
    }
    return true;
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

    struct cache_choice choice = {.allowed = workload->facts && workload->facts->caches
                                                 ? workload->facts->caches
                                                 : (unsigned)facts->cache_count};
    struct buffer cpus = {0};

    if (choice.allowed == 1)
        return SET_ASIDE(finding, "It keeps to one L3 cache already, so the data that it finds in "
                                  "others is shared with another group or with the kernel.");
    if (!choose_caches(&choice, facts,
                       examination_node(examination, busiest_node(examination, workload))->id,
                       workload->busy_cpus))
        return SET_ASIDE(finding,
                         "It loads from other L3 caches, but keeps %s CPUs busy, and fewer caches "
                         "have no room for that.",
                         figure_cpus(workload->busy_cpus).text);
    /* Under k caches, the data is in another one k - 1 times in k. */
    scale(&finding->saving, 1 - (1 - 1.0 / choice.count) / (1 - 1.0 / choice.allowed));
    if (!saving_matters(&finding->saving, workload))
        return OUTCOME_NOTHING;

    describe(workload, &loads, l3_cycles, finding);
    finding_say(finding,
                "It keeps %s CPUs busy, and may run under %u caches, though %u would hold it.",
                figure_cpus(workload->busy_cpus).text, choice.allowed, choice.count);
    finding_note(finding, "caches_allowed", choice.allowed);
    finding_note(finding, "caches_needed", choice.count);
    for (unsigned i = 0; i < choice.count; i++)
        buffer_printf(&cpus, "%s%s", i ? "," : "", choice.caches[i]->list);
    fix_by_caches(examination, workload, buffer_text(&cpus), finding);
    finding->summary.failed |= cpus.failed;
    buffer_free(&cpus);
    return OUTCOME_FOUND;
}

const struct rule cache_spread_rule = {"cache_spread", "threads spread over L3 caches", obstacle,
                                       judge};
