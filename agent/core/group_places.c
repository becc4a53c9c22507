/* Which groups have series: there are `limit` places, and the busy get them. */
#include "agent/core/group_places.h"

#include <math.h>
#include <stdlib.h>

/* A newcomer must be clearly busier, or equals would take turns and make ever new series. */
#define DISPLACING_FACTOR 4
#define DISPLACING_SAMPLES 30
#define SHORTEST_STAY_NS (5 * NS_PER_SECOND)

void group_drop_books(struct group *group)
{
    free(group->books);
    group->books = NULL;
    group->book_count = 0;
}

void groups_export(struct groups *groups, struct group *group, int64_t created_wall_ns)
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
    group_drop_books(group);
}

static bool is_displaceable(const struct groups *groups, const struct group *group)
{
    return group->is_exported && groups->now_ns - group->exported_ns >= SHORTEST_STAY_NS;
}

void groups_admit(struct groups *groups)
{
    for (;;) {
        struct group *newcomer = NULL, *idlest = NULL;

        for (size_t i = GROUPS_FIRST_NAMED; i < groups->count; i++) {
            struct group *group = groups->list[i];

            if (group->name && !group->is_exported && group->active_ns == groups->now_ns &&
                group->activity > (newcomer ? newcomer->activity : 0))
                newcomer = group;
            if (is_displaceable(groups, group) && (!idlest || group->activity < idlest->activity))
                idlest = group;
        }
        if (newcomer && idlest && groups->exported_count == groups->limit &&
            newcomer->activity >= fmax(DISPLACING_SAMPLES, DISPLACING_FACTOR * idlest->activity))
            withdraw(groups, idlest);
        if (!newcomer || groups->exported_count == groups->limit)
            return;
        groups_export(groups, newcomer, groups->window_start_wall_ns);
    }
}

void groups_set_limit(struct groups *groups, size_t limit)
{
    groups->limit = limit;
    while (groups->exported_count > limit) {
        struct group *idlest = NULL;

        for (size_t i = GROUPS_FIRST_NAMED; i < groups->count; i++)
            if (groups->list[i]->is_exported &&
                (!idlest || groups->list[i]->activity < idlest->activity))
                idlest = groups->list[i];
        if (!idlest)
            return;
        withdraw(groups, idlest);
    }
}

void groups_retire(struct groups *groups, const struct group_name *name, int64_t idle_since_ns)
{
    for (size_t i = GROUPS_FIRST_NAMED; i < groups->count; i++) {
        struct group *group = groups->list[i];

        if (group->name == name && group->is_exported && group->active_ns <= idle_since_ns)
            withdraw(groups, group);
    }
}
