#include "agent/collect/attribution/group_ranker.h"

#define RUN_LENGTH 64
#define BIN_BITS 12

struct topk_part queued_part(const struct queued_samples *queued, const struct sampler_info *info)
{
    const struct sample_queue_key *key = &queued->key;
    enum hitm_answer hitm = key->hitm ? HITM_YES : HITM_NO;

    return (struct topk_part){
        key->cpu_node,
        key->mem_node,
        key->source,
        (uint8_t)(info->measures & BIT(MEASURES_HITM) ? hitm : HITM_UNMEASURED),
        .samples = queued->samples,
        .ops = queued->ops,
        .weight = queued->weight,
        .squares = queued->squares};
}

static size_t bin_of(const struct queued_samples *queued)
{
    return (queued->key.cgroup_id + queued->key.sampler) * HASH_MULTIPLIER >> (64 - BIN_BITS);
}

/* An order in which those of one cgroup are mostly together. NULL if there is no memory. */
static uint32_t *order_by_cgroup(const struct sample_queue *queue)
{
    uint32_t *order = calloc(queue->count + BIT(BIN_BITS) + 1, sizeof(*order));

    if (!order)
        return NULL;

    uint32_t *starts = order + queue->count;

    for (size_t i = 0; i < queue->count; i++)
        starts[bin_of(&queue->entries[i]) + 1]++;
    for (size_t bin = 1; bin < BIT(BIN_BITS); bin++)
        starts[bin] += starts[bin - 1];
    for (size_t i = 0; i < queue->count; i++)
        order[starts[bin_of(&queue->entries[i])]++] = (uint32_t)i;
    return order;
}

/* A group's parts are far apart in memory, and a run of them is fetched all at once. */
void rank_groups(struct minutes *minutes, struct rank_time time,
                 const struct attribution_batch *batch, const struct sample_queue *queue,
                 struct batch_groups *groups)
{
    uint32_t *order = queue->count > RUN_LENGTH ? order_by_cgroup(queue) : NULL;

    for (size_t at = 0; at < queue->count;) {
        const struct sample_queue_key *key = &queue->entries[order ? order[at] : at].key;
        const struct batch_sampler *sampler = &batch->samplers[key->sampler];
        const struct batch_group *group =
            sampler->has_groups ? batch_groups_find(groups, key->cgroup_id) : NULL;
        struct topk_part parts[RUN_LENGTH];
        struct ranked_samples ranked = {
            .names = {[KEY_GROUP] = group ? group->name->label : GROUP_LABEL_UNKNOWN,
                      [KEY_TITLE] = group ? group->title : NULL},
            .parts = parts};

        for (; at < queue->count && ranked.part_count < RUN_LENGTH; at++) {
            const struct queued_samples *queued = &queue->entries[order ? order[at] : at];

            if (queued->key.cgroup_id != key->cgroup_id || queued->key.sampler != key->sampler)
                break;
            parts[ranked.part_count++] = queued_part(queued, &sampler->info);
        }
        minutes_add(minutes, time, &sampler->info, &ranked, BIT(RANK_GROUPS));
    }
    free(order);
}
