#include "agent/collect/placement/group_choice.h"

#include <math.h>
#include <string.h>

#include "collectors/base/macros.h"

/* In each round. A burst keeps its place for a minute or so. */
#define FADING 0.7

enum {
    COST_OF_ALL,
    COST_OF_DISTANCE,
    COST_COUNT
};

struct cost {
    double totals[COST_COUNT], recent[COST_COUNT];
    const struct group_name *name; /* NULL once it is chosen */
    unsigned round;
};

static const struct sampler_summary *weighing_sampler(const struct summary *totals)
{
    const struct sampler_summary *best = NULL;

    for (size_t i = 0; i < totals->sampler_count; i++)
        if (totals->samplers[i].group_count &&
            (!best || sampler_merit(&totals->samplers[i].info) >= sampler_merit(&best->info)))
            best = &totals->samplers[i];
    return best;
}

static void charge(struct cost *cost, const struct group_counts *counts,
                   const struct sampler_info *info)
{
    const double totals[COST_COUNT] = {
        group_counts_weight(counts, info),
        (double)(counts->cells[GROUP_CYCLES + SERVED_BY_REMOTE_DRAM] +
                 counts->cells[GROUP_CYCLES + SERVED_BY_CXL])};

    for (size_t kind = 0; kind < COST_COUNT; kind++) {
        cost->recent[kind] =
            FADING * cost->recent[kind] + fmax(0, totals[kind] - cost->totals[kind]);
        cost->totals[kind] = totals[kind];
    }
}

static void choose(struct group_choice *choice, size_t kind)
{
    for (size_t i = 0; i < PLACEMENT_COSTLIEST_GROUPS; i++) {
        struct cost *most = NULL;

        map_foreach (struct cost, cost, &choice->costs)
            if (cost->name && cost->recent[kind] > (most ? most->recent[kind] : 1))
                most = cost;
        if (!most)
            return;
        choice->chosen[choice->count++] = most->name;
        most->name = NULL;
    }
}

bool group_choice_update(struct group_choice *choice, const struct summary *totals)
{
    const struct sampler_summary *sampler = weighing_sampler(totals);

    choice->round++;
    choice->count = choice->costliest_count = 0;
    for (size_t i = 0; sampler && i < totals->group_count; i++) {
        const struct group_name *name = totals->groups[i];

        /* A group that a rule has named may be several cgroups. */
        if (strcmp(name->label, name->path) != 0)
            continue;

        struct cost *cost =
            map_insert(&choice->costs, name->label, strlen(name->label), sizeof(*cost));

        if (!cost)
            return false;
        charge(cost, sampler_summary_group(sampler, i), &sampler->info);
        cost->name = name;
        cost->round = choice->round;
    }
    map_foreach (struct cost, cost, &choice->costs)
        if (cost->round != choice->round)
            map_remove(&choice->costs, cost);
    choose(choice, COST_OF_ALL);
    choice->costliest_count = choice->count;
    choose(choice, COST_OF_DISTANCE);
    return true;
}

void group_choice_free(struct group_choice *choice)
{
    map_free(&choice->costs);
}
