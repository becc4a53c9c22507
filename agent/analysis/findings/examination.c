#include "agent/analysis/findings/examination.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/analysis/findings/detail.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"

/* Counts do not say how page walks vary, so they are taken to vary as much as their mean. */
#define WALK_UNEVENNESS 2

/* With only two nodes, "remote" names the other one even where the address is missing. */
static uint16_t only_other_node(const struct topology *topology, uint16_t cpu)
{
    return topology->node_count == 3 && cpu != NODE_UNKNOWN ? 3 - cpu : NODE_UNKNOWN;
}

struct route route_of(const struct examination *examination, const struct topk_part *part)
{
    const struct topology *topology = examination->summary->topology;

    if (!(BIT(part->source) & SOURCES_MEMORY))
        return (struct route){0};

    struct route route = {topology_find_node(topology, part->cpu_node),
                          .memory = topology_find_node(topology, part->mem_node)};

    if (route.memory == NODE_UNKNOWN && part->source == SOURCE_LOCAL_DRAM)
        route.memory = route.cpu;
    if (route.memory == NODE_UNKNOWN && part->source == SOURCE_REMOTE_DRAM)
        route.memory = only_other_node(topology, route.cpu);
    route.is_slow_tier = (BIT(part->source) & SOURCES_FAR_MEMORY) ||
                         (route.memory != NODE_UNKNOWN && route.memory != route.cpu &&
                          !topology->nodes[route.memory].cpu_count);
    route.is_dram = !route.is_slow_tier;
    return route;
}

struct workload *examination_find(const struct examination *examination, const char *label)
{
    return map_find(&examination->workloads, label, strlen(label));
}

static double busy_cpus_of_host(const struct placement *facts)
{
    double busy = facts && facts->node_count ? 0 : NAN;

    for (size_t i = 0; facts && i < facts->node_count; i++)
        busy += facts->nodes[i].pool.cpus - facts->nodes[i].pool.idle_cpus;
    return busy;
}

static void weigh(struct examination *examination, struct workload *workload)
{
    const count_t *cells = workload->cells;
    double walks = (double)cells[GROUP_SMALL_WALKS] / workload->period;

    workload->cost.cycles = (double)cells[GROUP_TLB_REFILL_CYCLES];
    workload->cost.squares =
        walks > 0 ? WALK_UNEVENNESS * pow((double)cells[GROUP_SMALL_WALK_CYCLES], 2) / walks : 0;
    workload->cost.walk_squares = workload->cost.squares;
    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);

        workload->cost.cycles += part->weight;
        workload->cost.squares += part->squares;
        examination->has_nodes |= part->cpu_node != ID_UNKNOWN;
        if (part->source == SOURCE_L3 && part->hitm != HITM_YES)
            topk_part_add(&examination->l3_loads, part);
        if (route.is_dram)
            topk_part_add(&examination->dram_loads[route.memory], part);
        if (route.is_dram && route.cpu == route.memory && part->source == SOURCE_LOCAL_DRAM) {
            topk_part_add(&examination->local_loads[route.memory], part);
            topk_part_add(&examination->all_local_loads, part);
        }
    }
}

/* Only there does the name of a unit tell it from all others. */
static bool is_in_system_slice(const char *label)
{
    return strncmp(label, "/system.slice/", strlen("/system.slice/")) == 0 &&
           figure_last_part(label) == label + strlen("/system.slice/");
}

static void describe(const struct examination *examination, struct workload *workload, size_t index,
                     double busy_per_op)
{
    const struct group_name *group = examination->ranking.selected.groups[index];
    char title[GROUP_TITLE_SIZE];

    workload->group = group;
    workload->cells = sampler_summary_group(examination->ranking.sampler, index)->cells;
    workload->facts = placement_find_group(examination->facts, group->label);
    workload->period =
        (double)workload->cells[GROUP_EVENTS] / (double)workload->cells[GROUP_SAMPLES];
    workload->busy_cpus = workload->facts && !isnan(workload->facts->busy_cpus)
                              ? workload->facts->busy_cpus
                              : busy_per_op * (double)workload->cells[GROUP_EVENTS];
    snprintf(workload->name, sizeof(workload->name), "%s",
             group_name_title(group, title)     ? title
             : is_in_system_slice(group->label) ? figure_last_part(group->label)
                                                : group->label);
}

/* A group needs both its counts and its row. */
static bool add_workloads(struct examination *examination)
{
    const struct ranking *ranking = &examination->ranking;
    const struct topk *rows = &ranking->sampler->rankings.tables[RANK_GROUPS];
    double ops = 0;

    for (size_t i = 0; i < rows->count; i++) {
        const char *label = ranking_name(ranking, &rows->rows[i], KEY_GROUP);
        struct workload *workload =
            map_insert(&examination->workloads, label, strlen(label), sizeof(*workload));

        if (!workload)
            return false;
        workload->parts = &rows->rows[i].parts;
    }
    for (size_t i = 0; i < ranking->sampler->group_count; i++)
        ops += (double)ranking->sampler->groups[i].cells[GROUP_EVENTS];

    double busy_per_op = ratio_of(busy_cpus_of_host(examination->facts), ops);

    for (size_t i = 0; i < ranking->sampler->group_count; i++) {
        struct workload *workload =
            examination_find(examination, ranking->selected.groups[i]->label);

        if (workload && ranking->sampler->groups[i].cells[GROUP_EVENTS] &&
            ranking->sampler->groups[i].cells[GROUP_SAMPLES])
            describe(examination, workload, i, busy_per_op);
    }
    map_foreach (struct workload, workload, &examination->workloads)
        if (workload->group)
            weigh(examination, workload);
        else
            map_remove(&examination->workloads, workload);
    return true;
}

bool examination_init(struct examination *examination, const struct summary *summary,
                      const char *sampler)
{
    struct selection everyone = SELECT_ALL;

    everyone.sampler = sampler;
    *examination = (struct examination){summary, .facts = summary->placement, .seconds = NAN};
    if (!ranking_of_tables(&examination->ranking, summary, &everyone,
                           BIT(RANK_GROUPS) | BIT(RANK_PROCESSES) | BIT(RANK_DATA)))
        return false;
    if (!examination->ranking.sampler || !summary->topology)
        return true;
    examination->sampler = examination->ranking.sampler;

    uint64_t sampled_ns = examination->sampler->time.sampled_ns;

    if (sampled_ns || summary->duration_ns)
        examination->seconds =
            (double)(sampled_ns ? sampled_ns : summary->duration_ns) / NS_PER_SECOND;
    examination->dram_loads = calloc(summary->topology->node_count, sizeof(struct topk_part));
    examination->local_loads = calloc(summary->topology->node_count, sizeof(struct topk_part));
    if (!examination->dram_loads || !examination->local_loads || !add_workloads(examination) ||
        !cache_lines_of(&examination->lines, summary, &everyone))
        return false;
    detail_examine(examination);
    return true;
}

void examination_free(struct examination *examination)
{
    map_free(&examination->workloads);
    free(examination->dram_loads);
    free(examination->local_loads);
    ranking_free(&examination->ranking);
    cache_lines_free(&examination->lines);
}
