/* A group's DRAM loads rose while the latency of others on its node did. */
#include <math.h>
#include <stdlib.h>

#include "agent/analysis/findings/fixes.h"
#include "agent/base/figures.h"
#include "collectors/base/array.h"

/* Its loads from a node must have doubled, and be this much of that node's loads and of their rise.
 */
#define LEAST_SHARE_OF_LOADS 0.2
#define LEAST_SHARE_OF_RISE 0.4
/* Of a victim's DRAM loads, from those nodes. */
#define LEAST_EXPOSURE (1.0 / 3)
#define LEAST_EARLIER_SAMPLES 5
#define LISTED_VICTIMS 10
#define NAMED_VICTIMS 3

/* The nodes whose loads rose because of one group, and its loads from them for each second. */
struct surge {
    bool is_of_node[NODE_LIMIT + 1];
    uint16_t node; /* one of them */
    unsigned node_count;
    double before, after;
};

struct victim {
    const struct workload *workload;
    double ops, cycles, earlier_cycles; /* the last is what those loads would have taken then */
};

static const char *obstacle(const struct examination *examination)
{
    const struct examination *earlier = examination->earlier;

    if (!earlier || !earlier->sampler || isnan(earlier->seconds) || isnan(examination->seconds))
        return "there is no other time of this host to compare with";
    return examination->has_nodes ? NULL
                                  : "this source does not say from which nodes each group loaded";
}

static struct topk_part loads_from(const struct examination *examination,
                                   const struct workload *workload, uint16_t node)
{
    struct topk_part loads = {0};

    if (workload) {
        workload_foreach_part(part, workload)
        {
            struct route route = route_of(examination, part);

            if (route.is_dram && route.memory == node)
                topk_part_add(&loads, part);
        }
    }
    return loads;
}

static void find_surge(struct surge *surge, const struct examination *now,
                       const struct workload *workload)
{
    const struct examination *then = now->earlier;

    for (uint16_t node = 1; node < now->summary->topology->node_count; node++) {
        uint16_t node_then =
            topology_find_node(then->summary->topology, examination_node(now, node)->id);
        struct topk_part loads = loads_from(now, workload, node);

        if (loads.samples < FINDING_LEAST_SAMPLES || node_then == NODE_UNKNOWN)
            continue;

        double after = loads.ops / now->seconds,
               before =
                   loads_from(then, examination_find(then, workload->group->label), node_then).ops /
                   then->seconds;
        double all = now->dram_loads[node].ops / now->seconds,
               rise = all - then->dram_loads[node_then].ops / then->seconds;

        if (after < 2 * before || after - before < LEAST_SHARE_OF_LOADS * all || rise <= 0 ||
            after - before < LEAST_SHARE_OF_RISE * rise)
            continue;
        surge->is_of_node[node] = true;
        surge->node = node;
        surge->node_count++;
        surge->before += before;
        surge->after += after;
    }
}

/* Like is held against like, so that a group which has only moved is no victim. */
static const struct topk_part *same_loads(const struct workload *earlier,
                                          const struct topk_part *like)
{
    workload_foreach_part(
        part, earlier) if (part->cpu_node == like->cpu_node && part->mem_node == like->mem_node &&
                           part->source == like->source &&
                           part->hitm == like->hitm) return part->samples >= LEAST_EARLIER_SAMPLES
        ? part
        : NULL;
    return NULL;
}

static struct victim examine(const struct examination *examination, const struct workload *workload,
                             const struct surge *surge, struct finding *finding)
{
    const struct workload *earlier = examination_find(examination->earlier, workload->group->label);
    struct victim victim = {.workload = workload};
    double exposed = 0, all = 0;

    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);

        all += route.is_dram ? part->ops : 0;
        exposed += route.is_dram && surge->is_of_node[route.memory] ? part->ops : 0;
    }
    if (!earlier || exposed <= 0 || exposed < LEAST_EXPOSURE * all)
        return victim;
    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);
        const struct topk_part *then =
            route.is_dram && surge->is_of_node[route.memory] ? same_loads(earlier, part) : NULL;

        if (!then)
            continue;

        struct latency latency = latency_of_loads(then);

        saving_add(&finding->saving, part, latency.mean);
        finding->saving.variance += part->ops * part->ops * latency.variance;
        victim.ops += part->ops;
        victim.cycles += part->weight;
        victim.earlier_cycles += part->ops * latency.mean;
    }
    if (victim.ops > 0) {
        finding->cost.cycles += workload->cost.cycles;
        finding->cost.squares += workload->cost.squares;
    }
    return victim;
}

static int by_extra_cycles(const void *left, const void *right)
{
    const struct victim *a = left, *b = right;

    return (a->cycles - a->earlier_cycles < b->cycles - b->earlier_cycles) -
           (a->cycles - a->earlier_cycles > b->cycles - b->earlier_cycles);
}

static void name_victims(const struct examination *examination, const struct victim *victims,
                         size_t count, struct buffer *names, struct finding *finding)
{
    size_t slowed = 0;

    finding->victims = json_array();
    for (const struct victim *victim = victims;
         victim < victims + count && victim->cycles > victim->earlier_cycles; victim++, slowed++) {
        if (slowed < NAMED_VICTIMS)
            buffer_printf(names, "%s%s", slowed ? ", " : "", victim->workload->name);
        if (slowed < LISTED_VICTIMS || (victim->workload->is_selected && examination->picks_groups))
            finding->victims = json_push(
                finding->victims,
                json_pack("{so so sf sf sf}", "cgroup", json_text(victim->workload->group->label),
                          "name", json_text(victim->workload->name), "latency_before_cycles",
                          victim->earlier_cycles / victim->ops, "latency_after_cycles",
                          victim->cycles / victim->ops, "extra_cycles_per_second",
                          (victim->cycles - victim->earlier_cycles) / examination->seconds));
        finding->concerns_selection |= victim->workload->is_selected;
    }
    if (slowed > NAMED_VICTIMS)
        buffer_printf(names, " and %zu more", slowed - NAMED_VICTIMS);
    finding->summary.failed |= !finding->victims || names->failed;
}

static void describe(const struct examination *examination, const struct workload *workload,
                     const struct surge *surge, struct victim *victims, size_t count,
                     struct finding *finding)
{
    struct buffer names = {0}, where = {0};
    struct victim all = {0};

    qsort(victims, count, sizeof(*victims), by_extra_cycles);
    name_victims(examination, victims, count, &names, finding);
    for (size_t i = 0; i < count; i++)
        all = (struct victim){NULL, all.ops + victims[i].ops, all.cycles + victims[i].cycles,
                              all.earlier_cycles + victims[i].earlier_cycles};
    if (surge->node_count == 1)
        buffer_printf(&where, "node %d", examination_node(examination, surge->node)->id);
    else
        buffer_printf(&where, "%u nodes", surge->node_count);
    finding_say(finding, "The DRAM loads of %s from %s rose from %s to %s a second.",
                workload->name, buffer_text(&where), figure_short(surge->before).text,
                figure_short(surge->after).text);
    finding_say(finding, "Meanwhile loads from there slowed from %.0f to %.0f cycles for %s.",
                all.earlier_cycles / all.ops, all.cycles / all.ops, buffer_text(&names));
    finding_say(finding, "This is a coincidence in time, not a proof.");
    finding_note(finding, "dram_loads_per_second_before", surge->before);
    finding_note(finding, "dram_loads_per_second_after", surge->after);
    finding_note(finding, "latency_before_cycles", all.earlier_cycles / all.ops);
    finding_note(finding, "latency_after_cycles", all.cycles / all.ops);
    finding->summary.failed |= where.failed;
    buffer_free(&names);
    buffer_free(&where);
}

static enum outcome judge(const struct examination *examination, const struct workload *workload,
                          struct finding *finding)
{
    struct surge surge = {0};
    struct victim *victims = NULL;
    size_t count = 0;

    find_surge(&surge, examination, workload);
    if (!surge.node_count)
        return OUTCOME_NOTHING;
    finding->cost = (struct cost){0};
    map_foreach (const struct workload, other, &examination->workloads) {
        struct victim victim =
            other == workload ? (struct victim){0} : examine(examination, other, &surge, finding);
        struct victim *added = victim.ops > 0 ? ARRAY_APPEND(victims, count) : NULL;

        finding->summary.failed |= victim.ops > 0 && !added;
        if (added)
            *added = victim;
    }

    bool is_found = count && saving_is_certain(&finding->saving, &finding->cost);

    if (is_found) {
        describe(examination, workload, &surge, victims, count, finding);
        fix_by_cpu_limit(examination, workload, finding);
    }
    free(victims);
    return is_found ? OUTCOME_FOUND : OUTCOME_NOTHING;
}

const struct rule noisy_neighbour_rule = {"noisy_neighbour", "noisy neighbours", obstacle, judge};
