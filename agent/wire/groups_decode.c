#include "agent/wire/groups_decode.h"

#include <errno.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

/* Past this, the one that has waited for longest counts as `unknown`. */
#define MAX_PENDING 65536

/* An id means something only within its run. */
struct pending_key {
    uint64_t run, id;
};

struct pending_group {
    struct pending_counts {
        size_t sampler; /* an index in the summary */
        struct group_counts counts;
    } * items;
    size_t count;
};

/* A place that a later release adds counts as "other". */
static void decode_served(count_t *cells, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cells[i < SERVED_BY_COUNT ? i : SERVED_BY_OTHER] += numbers[i];
}

static struct group_counts decode_counts(const Ibs__V1__CgroupCounts *from)
{
    struct group_counts counts = {{from->samples, from->events,
                                   from->hitm_loads, [GROUP_TLB_LOOKUPS] = from->dtlb_lookups,
                                   from->dtlb_misses, from->dtlb_refill_cycles,
                                   from->small_page_walks, from->small_page_walk_cycles}};

    decode_served(counts.cells + GROUP_LOADS, from->loads, from->n_loads);
    decode_served(counts.cells + GROUP_CYCLES, from->load_cycles, from->n_load_cycles);
    return counts;
}

static int add_name(struct summary *summary, const Ibs__V1__CgroupWindow *from, size_t *index)
{
    struct group_name draft = {.label = from->cgroup,
                               .pod_uid = from->pod_uid,
                               .pod_name = from->pod_name,
                               .pod_namespace = from->pod_namespace,
                               .vm = from->vm,
                               .slurm_job = from->slurm_job};

    for (unsigned type = 0; type < GROUP_TYPE_COUNT; type++)
        if (strcmp(from->type, group_type_name(type)) == 0)
            draft.type = type;

    struct group_name *name = group_name_restore(&draft);
    int err = name ? summary_add_group(summary, name, index) : -ENOMEM;

    group_name_unref(name);
    return err;
}

/* Removes it. With an `err`, it only does that. */
static int settle(struct pending_groups *pending, struct pending_group *group,
                  struct summary *summary, size_t index, int err)
{
    for (size_t i = 0; !err && i < group->count; i++)
        err = sampler_summary_add_group(&summary->samplers[group->items[i].sampler], index,
                                        &group->items[i].counts);
    free(group->items);
    map_remove(&pending->by_id, group);
    return err;
}

static int give_up_oldest(struct pending_groups *pending, struct summary *summary)
{
    size_t index = 0;
    int err = summary_add_plain_group(summary, GROUP_LABEL_UNKNOWN, &index);

    return settle(pending, map_first(&pending->by_id), summary, index, err);
}

static int add_pending(struct pending_groups *pending, struct pending_key key, size_t sampler,
                       const struct group_counts *counts)
{
    struct pending_group *group = map_insert(&pending->by_id, &key, sizeof(key), sizeof(*group));
    size_t at = 0;

    while (group && at < group->count && group->items[at].sampler != sampler)
        at++;
    if (!group || (at == group->count && !ARRAY_APPEND(group->items, group->count)))
        return -ENOMEM;
    group->items[at].sampler = sampler;
    group_counts_add(&group->items[at].counts, counts);
    return 0;
}

static int decode_group(struct summary *summary, const Ibs__V1__CgroupWindow *from, uint64_t run,
                        struct pending_groups *pending)
{
    size_t index = 0;
    int err = from->cgroup[0] ? add_name(summary, from, &index) : 0;

    for (size_t i = 0; !err && from->cgroup[0] && i < from->n_named_ids; i++) {
        struct pending_key key = {run, from->named_ids[i]};
        struct pending_group *group = map_find(&pending->by_id, &key, sizeof(key));

        err = group ? settle(pending, group, summary, index, 0) : 0;
    }
    for (size_t i = 0; !err && i < from->n_samplers; i++) {
        struct sampler_summary *sampler = summary_find_sampler(summary, from->samplers[i]->sampler);
        struct group_counts counts = decode_counts(from->samplers[i]);

        if (sampler && from->cgroup[0])
            err = sampler_summary_add_group(sampler, index, &counts);
        else if (sampler)
            err = add_pending(pending, (struct pending_key){run, from->pending_id},
                              (size_t)(sampler - summary->samplers), &counts);
    }
    return !err && pending->by_id.count > MAX_PENDING ? give_up_oldest(pending, summary) : err;
}

/* As on /metrics, these two are there even while they are 0. */
static int add_plain_groups(struct summary *summary)
{
    size_t index;

    for (size_t i = 0; !summary->group_count && i < summary->sampler_count; i++)
        if ((summary->samplers[i].info.measures & BIT(MEASURES_CGROUPS)) &&
            (summary_add_plain_group(summary, GROUP_LABEL_OTHER, &index) ||
             summary_add_plain_group(summary, GROUP_LABEL_UNKNOWN, &index)))
            return -ENOMEM;
    return 0;
}

int groups_decode(struct summary *summary, const Ibs__V1__Window *window,
                  struct pending_groups *pending)
{
    uint64_t run = lzma_crc64((const uint8_t *)window->run_id, strlen(window->run_id), 0);
    int err = window->sequence ? add_plain_groups(summary) : 0;

    for (size_t i = 0; !err && i < window->n_cgroups; i++)
        err = decode_group(summary, window->cgroups[i], run, pending);
    return err;
}

int pending_groups_finish(struct pending_groups *pending, struct summary *summary)
{
    int err = 0;

    while (pending->by_id.count)
        if (give_up_oldest(pending, summary))
            err = -ENOMEM;
    map_free(&pending->by_id);
    return err;
}
