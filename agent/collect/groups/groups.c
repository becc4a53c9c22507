#include "agent/collect/groups/groups.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/collect/groups/group_costs.h"
#include "agent/collect/groups/group_places.h"
#include "collectors/base/array.h"

#define FORGET_ID_NS (30 * NS_PER_SECOND)
#define LONGEST_WAIT_NS (120 * NS_PER_SECOND)
#define PROCESS_STAYS_NS (3 * NS_PER_SECOND)

static struct group **find_named(const struct groups *groups, const struct group_name *name)
{
    return map_find(&groups->named, name->label, strlen(name->label));
}

static void free_group(struct groups *groups, struct group *group)
{
    struct group **named = group->name ? find_named(groups, group->name) : NULL;

    if (named)
        map_remove(&groups->named, named);
    group_name_unref(group->name);
    free(group->sums);
    free(group);
}

static struct group *add_group(struct groups *groups, struct group_name *name)
{
    struct group *group = malloc(sizeof(*group)), **named = NULL, **listed;

    if (!group)
        return NULL;
    *group = (struct group){.name = name ? group_name_ref(name) : NULL,
                            .met_ns = groups->now_ns,
                            .active_ns = groups->now_ns,
                            .created_wall_ns = groups->window_start_wall_ns};
    if (name && (named = map_insert(&groups->named, name->label, strlen(name->label),
                                    sizeof(struct group *))))
        *named = group;
    if ((named || !name) && (listed = ARRAY_APPEND(groups->list, groups->count)))
        return *listed = group;
    free_group(groups, group);
    return NULL;
}

/* NULL if there is no memory. */
static struct group_sums *sums_of(struct group *group, size_t sampler)
{
    return sampler < group->sums_count ||
                   ARRAY_EXTEND(group->sums, group->sums_count, sampler + 1 - group->sums_count)
               ? &group->sums[sampler]
               : NULL;
}

int groups_init(struct groups *groups, size_t limit, struct instant now)
{
    static const char *const labels[] = {
        [GROUPS_OTHER] = GROUP_LABEL_OTHER, [GROUPS_UNKNOWN] = GROUP_LABEL_UNKNOWN};

    *groups = (struct groups){.now_ns = now.monotonic_ns, .window_start_wall_ns = now.wall_ns};
    for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
        struct group_name *name = group_name_new(&(struct group_name){.label = labels[i]});
        struct group *group = name ? add_group(groups, name) : NULL;

        group_name_unref(name);
        if (!group)
            return -ENOMEM;
        group->is_exported = true;
    }
    groups->handovers = calloc(GROUPS_MAX_IDS, sizeof(*groups->handovers));
    groups->limit = groups->handovers ? limit : 0;
    return groups->limit ? 0 : -ENOMEM;
}

bool groups_expect_sampler(struct groups *groups, size_t sampler)
{
    return sums_of(groups->list[GROUPS_OTHER], sampler) != NULL;
}

void groups_free(struct groups *groups)
{
    while (groups->count)
        free_group(groups, groups->list[--groups->count]);
    free(groups->list);
    map_free(&groups->named);
    map_free(&groups->ids);
    free(groups->handovers);
    *groups = (struct groups){0};
}

static struct known_id *find_id(const struct groups *groups, uint64_t id)
{
    return map_find(&groups->ids, &id, sizeof(id));
}

/* `other` if there is no room for one more id. */
static struct group *group_of(struct groups *groups, uint64_t id)
{
    struct known_id *known = find_id(groups, id);

    if (!id)
        return groups->list[GROUPS_UNKNOWN];
    if (!known) {
        struct group *group = groups->ids.count < GROUPS_MAX_IDS ? add_group(groups, NULL) : NULL;

        known = group ? map_insert(&groups->ids, &id, sizeof(id), sizeof(*known)) : NULL;
        if (!known)
            return groups->list[GROUPS_OTHER];
        group->pending_id = id;
        group->users = 1;
        *known = (struct known_id){id, group, .named_ns = groups->now_ns};
    }
    known->seen_ns = groups->now_ns;
    return known->group;
}

struct group *groups_find(const struct groups *groups, const struct group_name *name)
{
    struct group *const *found = find_named(groups, name);

    return found ? *found : NULL;
}

static struct group *group_named(struct groups *groups, struct group_name *name)
{
    struct group *group = groups_find(groups, name);

    if (!group)
        group = add_group(groups, name);
    else if (!group_is_special(groups, group))
        group_name_update(&group->name, name);
    return group ? group : groups->list[GROUPS_OTHER];
}

static struct group *counted_as(const struct groups *groups, struct group *group)
{
    return group->is_exported || !group->name ? group : groups->list[GROUPS_OTHER];
}

void groups_meet(struct groups *groups, const struct id_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        group_of(groups, counts->ids[i]);
}

static void note_activity(const struct groups *groups, struct group *group)
{
    group->active_ns = groups->now_ns;
    group->is_removed = false;
}

void groups_weigh(struct groups *groups, const struct id_counts *counts, size_t sampler,
                  const struct sampler_info *info, const struct window_time *time)
{
    groups->now_ns = time->end_ns;
    groups->window_start_wall_ns = time->start_wall_ns;

    bool is_measure = counts->count && groups_measure_by(groups, sampler, info);

    for (size_t i = 0; i < counts->count; i++) {
        struct group *group = group_of(groups, counts->ids[i]);

        if (is_measure)
            group_cost_charge(&group->cost, &counts->rows[i], info);
        note_activity(groups, group);
    }
}

/* Without the memory for its own, it counts as `other`. */
static struct group_sums *sums_for(const struct groups *groups, struct group *group, size_t sampler)
{
    struct group_sums *sums = sums_of(group, sampler);

    return sums ? sums : sums_of(groups->list[GROUPS_OTHER], sampler);
}

static void add_to_window(const struct groups *groups, struct group *group, size_t sampler,
                          const struct group_counts *counts)
{
    struct group_sums *sums =
        counts->cells[GROUP_SAMPLES] ? sums_for(groups, group, sampler) : NULL;

    if (sums)
        group_counts_add(&sums->window, counts);
}

void groups_gather(struct groups *groups, struct id_counts *counts, size_t sampler)
{
    for (size_t i = 0; i < counts->count; i++)
        add_to_window(groups, counted_as(groups, group_of(groups, counts->ids[i])), sampler,
                      &counts->rows[i]);
    add_to_window(groups, groups->list[GROUPS_OTHER], sampler, &counts->overflow);
    id_counts_clear(counts);
}

static void hand_over(struct groups *groups, struct group *pending, struct group *group)
{
    group_cost_add(&group->cost, &pending->cost);
    pending->cost = (struct group_cost){0};
    note_activity(groups, group);
    if (!pending->sums_count)
        return;
    if (!group->is_exported)
        groups_place_now(groups, group, pending->created_wall_ns);
    group = counted_as(groups, group);
    for (size_t i = 0; i < pending->sums_count; i++) {
        struct group_sums *sums = sums_for(groups, group, i);

        if (sums) {
            group_counts_add(&sums->window, &pending->sums[i].window);
            group_counts_add(&sums->totals, &pending->sums[i].totals);
        }
    }
    group_drop_sums(pending);
    if (groups->handover_count < GROUPS_MAX_IDS) {
        groups->handovers[groups->handover_count++] = (struct handover){pending->pending_id, group};
        group->users++;
        group->has_handover = true;
    }
}

void groups_name(struct groups *groups, uint64_t id, struct group_name *name)
{
    struct known_id *known = find_id(groups, id);

    /* A process that has ended keeps its last group. */
    if (!known || (!name && known->group->name)) {
        if (known)
            known->named_ns = groups->now_ns;
        return;
    }

    struct group *group = name ? group_named(groups, name) : groups->list[GROUPS_UNKNOWN];

    if (!known->group->name)
        hand_over(groups, known->group, group);
    known->group->users--;
    group->users++;
    known->group = group;
    known->named_ns = groups->now_ns;
}

bool groups_wants_name(const struct groups *groups, const struct known_id *known)
{
    const struct group_name *name = known->group->name;
    bool may_change =
        (known->id & CGROUP_OF_PROCESS) || (name && name->type == GROUP_POD && !name->pod_name[0]);

    return !name || (may_change && known->seen_ns > known->named_ns &&
                     groups->now_ns - known->named_ns >= PROCESS_STAYS_NS);
}

void groups_give_up(struct groups *groups)
{
    map_foreach (const struct known_id, known, &groups->ids)
        groups_name(groups, known->id, NULL);
}

static void forget_id(struct groups *groups, struct known_id *known)
{
    known->group->users--;
    map_remove(&groups->ids, known);
}

void groups_forget_names(struct groups *groups)
{
    map_foreach (struct known_id, known, &groups->ids)
        if (known->group->name)
            forget_id(groups, known);
}

struct group_name *groups_name_of(const struct groups *groups, uint64_t id)
{
    const struct known_id *known = find_id(groups, id);

    return known && known->group->name ? known->group->name : groups->list[GROUPS_UNKNOWN]->name;
}

struct group_name *groups_counted_name(struct groups *groups, uint64_t id)
{
    const struct group *group = counted_as(groups, group_of(groups, id));

    return group->name ? group->name : groups->list[GROUPS_UNKNOWN]->name;
}

static void forget_ids(struct groups *groups)
{
    /* With the table nearly full, only what the last window saw stays. */
    int64_t memory_ns = groups->ids.count > GROUPS_MAX_IDS - ID_COUNTS_LIMIT ? 0 : FORGET_ID_NS;

    map_foreach (struct known_id, known, &groups->ids) {
        if (!known->group->name && groups->now_ns - known->named_ns > LONGEST_WAIT_NS)
            groups_name(groups, known->id, NULL);
        if (known->group->name && groups->now_ns - known->seen_ns > memory_ns)
            forget_id(groups, known);
    }
}

void groups_close_window(struct groups *groups, const struct window_time *time)
{
    size_t kept = 0;

    while (groups->handover_count) {
        struct group *group = groups->handovers[--groups->handover_count].group;

        group->users--;
        group->has_handover = false;
    }
    forget_ids(groups);
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = groups->list[i];

        for (size_t sampler = 0; sampler < group->sums_count; sampler++) {
            group_counts_add(&group->sums[sampler].totals, &group->sums[sampler].window);
            group->sums[sampler].window = (struct group_counts){0};
        }
        if (group->users || group->is_exported)
            groups->list[kept++] = group;
        else
            free_group(groups, group);
    }
    groups->count = kept;
    groups_fade_costs(groups, time->duration_ns);
    groups->window_start_wall_ns = time->start_wall_ns + time->duration_ns;
}
