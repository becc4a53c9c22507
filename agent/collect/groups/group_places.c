/*
 * Which groups have series: there are `limit` places. Prometheus misses what a series counts before
 * its first scrape and after its last, so places change hands seldom, and only for a clear gain.
 */
#include "agent/collect/groups/group_places.h"

#include <math.h>
#include <stdlib.h>

#include "agent/collect/groups/group_costs.h"

/* Under a higher limit, this many pods always have a place. */
#define ASSURED_PODS 250
#define DISPLACING_FACTOR 2
/* A removed group stays for a usual scrape, and then yields to one that is not itself short-lived.
 */
#define LAST_SCRAPE_NS (15 * NS_PER_SECOND)
#define LONG_LIVED_NS (5 * NS_PER_SECOND)
#define MOST_DISPLACED_IN_A_WINDOW 256

/* How long a place has been held. */
enum tenure {
    TENURE_ANY,
    TENURE_SHORT, /* it yields to a group with a large share of the host's cost */
    TENURE_FULL,  /* it yields to any that is clearly costlier */
    TENURE_COUNT
};

static const int64_t tenure_ns[TENURE_COUNT] = {0, 30 * NS_PER_SECOND, 300 * NS_PER_SECOND};

/* Those who would be the first to lose their place. Each may be NULL. */
struct census {
    struct group *removed;
    struct group *cheapest[TENURE_COUNT], *cheapest_but_pods[TENURE_COUNT];
    size_t pod_count; /* that have a place, and are still there */
    double host_cost;
};

void group_drop_sums(struct group *group)
{
    free(group->sums);
    group->sums = NULL;
    group->sums_count = 0;
}

static void export(struct groups *groups, struct group *group, int64_t created_wall_ns)
{
    group->is_exported = true;
    group->exported_ns = groups->now_ns;
    group->created_wall_ns = created_wall_ns;
    groups->exported_count++;
}

/* Its totals go with it: added to `other`, they would pass for a burst. */
static void withdraw(struct groups *groups, struct group *group)
{
    group->is_exported = false;
    groups->exported_count--;
    group_drop_sums(group);
}

static void displace(struct groups *groups, struct group *group)
{
    withdraw(groups, group);
    groups->displaced_count++;
}

static bool is_pod(const struct group *group)
{
    return group->name->type == GROUP_POD;
}

static void keep_cheaper(struct group **cheapest, struct group *group)
{
    if (!*cheapest || group->cost.peak < (*cheapest)->cost.peak)
        *cheapest = group;
}

static struct census take_census(const struct groups *groups)
{
    struct census census = {0};

    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = groups->list[i];

        census.host_cost += group->cost.recent;
        if (i < GROUPS_FIRST_NAMED || !group->is_exported)
            continue;
        census.pod_count += is_pod(group) && !group->is_removed;
        if (group->is_removed && groups->now_ns - group->active_ns >= LAST_SCRAPE_NS &&
            (!census.removed || group->active_ns < census.removed->active_ns))
            census.removed = group;
        for (unsigned tenure = 0; tenure < TENURE_COUNT; tenure++) {
            if (groups->now_ns - group->exported_ns < tenure_ns[tenure])
                break;
            keep_cheaper(&census.cheapest[tenure], group);
            if (!is_pod(group))
                keep_cheaper(&census.cheapest_but_pods[tenure], group);
        }
    }
    return census;
}

/* NULL unless it is a pod, and a place is due to it whatever it costs. */
static struct group *victim_for_pod(const struct groups *groups, const struct census *census,
                                    const struct group *newcomer)
{
    if (!is_pod(newcomer))
        return NULL;
    if (census->removed)
        return census->removed;
    return groups->limit > ASSURED_PODS && census->pod_count < ASSURED_PODS
               ? census->cheapest_but_pods[TENURE_ANY]
               : NULL;
}

/* NULL if the newcomer has to wait. */
static struct group *victim_for(const struct groups *groups, const struct census *census,
                                const struct group *newcomer)
{
    bool spares_pods =
        groups->limit > ASSURED_PODS && census->pod_count <= ASSURED_PODS && !is_pod(newcomer);
    struct group *const *cheapest = spares_pods ? census->cheapest_but_pods : census->cheapest;
    struct group *victim = victim_for_pod(groups, census, newcomer);
    double cost = group_cost_at_least(&newcomer->cost);
    /* Three times the mean of a full table. */
    double large_share = fmin(0.25, 3.0 / (double)groups->limit);

    if (victim)
        return victim;
    if (census->removed && groups->now_ns - newcomer->met_ns >= LONG_LIVED_NS)
        return census->removed;
    if (cheapest[TENURE_FULL] && cost > DISPLACING_FACTOR * cheapest[TENURE_FULL]->cost.peak)
        return cheapest[TENURE_FULL];
    if (cheapest[TENURE_SHORT] && cost > large_share * census->host_cost &&
        cost > DISPLACING_FACTOR * cheapest[TENURE_SHORT]->cost.recent)
        return cheapest[TENURE_SHORT];
    return NULL;
}

void groups_place_now(struct groups *groups, struct group *group, int64_t created_wall_ns)
{
    if (groups->exported_count == groups->limit && is_pod(group) && !groups->never_displaces) {
        struct census census = take_census(groups);
        struct group *victim = victim_for_pod(groups, &census, group);

        if (victim)
            displace(groups, victim);
    }
    if (groups->exported_count < groups->limit)
        export(groups, group, created_wall_ns);
}

static int costliest_first(const void *left, const void *right)
{
    double a = (*(struct group *const *)left)->cost.recent,
           b = (*(struct group *const *)right)->cost.recent;

    return (a < b) - (a > b);
}

static void place_by_displacing(struct groups *groups, struct group **newcomers, size_t count)
{
    struct census census = take_census(groups);

    for (size_t i = 0, placed = 0; i < count && placed < MOST_DISPLACED_IN_A_WINDOW; i++) {
        struct group *victim = victim_for(groups, &census, newcomers[i]);

        if (!victim)
            continue;
        displace(groups, victim);
        export(groups, newcomers[i], groups->window_start_wall_ns);
        census = take_census(groups);
        placed++;
    }
}

void groups_admit(struct groups *groups)
{
    struct group **newcomers = calloc(groups->count + 1, sizeof(struct group *));
    size_t count = 0, placed = 0;

    if (!newcomers)
        return;
    for (size_t i = GROUPS_FIRST_NAMED; i < groups->count; i++) {
        struct group *group = groups->list[i];

        if (group->name && !group->is_exported && group->active_ns == groups->now_ns)
            newcomers[count++] = group;
    }
    qsort(newcomers, count, sizeof(struct group *), costliest_first);
    while (placed < count && groups->exported_count < groups->limit)
        export(groups, newcomers[placed++], groups->window_start_wall_ns);
    if (placed < count && !groups->never_displaces)
        place_by_displacing(groups, newcomers + placed, count - placed);
    free(newcomers);
}

void groups_set_limit(struct groups *groups, size_t limit)
{
    groups->limit = limit;
    while (groups->exported_count > limit) {
        struct census census = take_census(groups);
        struct group *victim = census.removed;

        if (!victim && limit > ASSURED_PODS && census.pod_count <= ASSURED_PODS)
            victim = census.cheapest_but_pods[TENURE_ANY];
        if (!victim)
            victim = census.cheapest[TENURE_ANY];
        if (!victim)
            return;
        withdraw(groups, victim);
    }
}

void groups_retire(struct groups *groups, const struct group_name *name, int64_t idle_since_ns)
{
    struct group *group = groups_find(groups, name);

    if (group && group->is_exported && group->active_ns <= idle_since_ns)
        withdraw(groups, group);
}

void groups_note_removal(struct groups *groups, const struct group_name *name)
{
    struct group *group = groups_find(groups, name);

    if (group)
        group->is_removed = true;
}
