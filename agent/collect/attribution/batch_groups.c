#include "agent/collect/attribution/batch_groups.h"

const struct batch_group *batch_groups_find(struct batch_groups *groups, uint64_t id)
{
    __typeof__(groups->recent[0]) *recent =
        &groups->recent[id * HASH_MULTIPLIER >> (64 - BATCH_GROUPS_RECENT_BITS)];

    if (recent->group && recent->id == id)
        return recent->group;

    struct batch_group *group = map_insert(&groups->by_id, &id, sizeof(id), sizeof(*group));

    recent->id = id;
    recent->group = group;
    if (group && !group->name) {
        group->name = aggregator_group_of(groups->aggregator, id);
        group->title = group_name_title(group->name, group->title_room);
    }
    return group;
}

static bool add_counts(struct batch_groups *groups, struct summary *summary,
                       const struct counts_of_id *one)
{
    const struct batch_group *group =
        one->id == CLOSED_WINDOW_OTHER_ID ? NULL : batch_groups_find(groups, one->id);
    size_t index;

    return !(group ? summary_add_group(summary, group->name, &index)
                   : summary_add_plain_group(summary, GROUP_LABEL_OTHER, &index)) &&
           !sampler_summary_add_group(&summary->samplers[one->sampler], index, &one->counts);
}

bool batch_groups_name_window(struct batch_groups *groups, struct closed_window *window)
{
    size_t index;

    /* As on /metrics, these two are there even while they are 0. */
    if (window->id_count &&
        (summary_add_plain_group(&window->summary, GROUP_LABEL_OTHER, &index) ||
         summary_add_plain_group(&window->summary, GROUP_LABEL_UNKNOWN, &index)))
        return false;
    for (size_t i = 0; i < window->id_count; i++)
        if (window->ids[i].counts.cells[GROUP_SAMPLES] &&
            !add_counts(groups, &window->summary, &window->ids[i]))
            return false;
    return true;
}

void batch_groups_free(struct batch_groups *groups)
{
    map_foreach (struct batch_group, group, &groups->by_id)
        group_name_unref(group->name);
    map_free(&groups->by_id);
}
