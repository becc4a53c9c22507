#include "agent/wire/groups_decode.h"

#include <errno.h>
#include <isa-l/crc64.h>

#include "agent/base/message.h"

static void encode_counts(struct arena *arena, Ibs__V1__CgroupWindow *group, const char *sampler,
                          const count_t *cells)
{
    Ibs__V1__CgroupCounts *counts = MESSAGE_APPEND(arena, group, samplers, ibs__v1__cgroup_counts);
    uint64_t *numbers = arena_take(arena, GROUP_CELLS, sizeof(*numbers));

    if (!counts || !numbers)
        return;
    for (size_t cell = 0; cell < GROUP_CELLS; cell++)
        numbers[cell] = count_narrow(cells[cell]);
    counts->sampler = (char *)sampler;
    counts->samples = numbers[GROUP_SAMPLES];
    counts->events = numbers[GROUP_EVENTS];
    counts->hitm_loads = numbers[GROUP_HITM];
    counts->loads = numbers + GROUP_LOADS;
    counts->load_cycles = numbers + GROUP_CYCLES;
    for (size_t served = 0; served < SERVED_BY_COUNT; served++)
        if (counts->loads[served])
            counts->n_loads = counts->n_load_cycles = served + 1;
}

static void encode_name(Ibs__V1__CgroupWindow *to, const struct group_name *name)
{
    to->cgroup = (char *)name->label;
    to->type = (char *)group_type_name(name->type);
    to->pod_uid = (char *)name->pod_uid;
    to->pod_name = (char *)name->pod_name;
    to->pod_namespace = (char *)name->pod_namespace;
    to->vm = (char *)name->vm;
    to->slurm_job = (char *)name->slurm_job;
}

static void encode_group(struct arena *arena, Ibs__V1__Window *window,
                         const struct aggregator *aggregator, const struct group *group)
{
    const struct groups *groups = &aggregator->groups;
    size_t handovers = 0, samplers = 0;

    for (size_t i = 0; group->has_handover && i < groups->handover_count; i++)
        handovers += groups->handovers[i].group == group;
    for (size_t i = 0; i < group->sums_count; i++)
        samplers += group->sums[i].window.cells[GROUP_SAMPLES] != 0;

    Ibs__V1__CgroupWindow *to = handovers || samplers
                                    ? MESSAGE_APPEND(arena, window, cgroups, ibs__v1__cgroup_window)
                                    : NULL;

    if (!to)
        return;
    if (group->name)
        encode_name(to, group->name);
    to->pending_id = group->pending_id;
    to->named_ids = arena_take(arena, handovers, sizeof(*to->named_ids));
    for (size_t i = 0; to->named_ids && to->n_named_ids < handovers; i++)
        if (groups->handovers[i].group == group)
            to->named_ids[to->n_named_ids++] = groups->handovers[i].id;
    to->samplers = message_array(arena, samplers);
    for (size_t i = 0; i < group->sums_count; i++)
        if (group->sums[i].window.cells[GROUP_SAMPLES])
            encode_counts(arena, to, aggregator->accounts[i]->info.name,
                          group->sums[i].window.cells);
}

void groups_encode(struct arena *arena, Ibs__V1__Window *window,
                   const struct aggregator *aggregator)
{
    window->cgroups = message_array(arena, aggregator->groups.count);
    for (size_t i = 0; i < aggregator->groups.count; i++)
        encode_group(arena, window, aggregator, aggregator->groups.list[i]);
}

/* A place that a later release adds counts as "other". */
static void decode_served(count_t *cells, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cells[i < SERVED_BY_COUNT ? i : SERVED_BY_OTHER] += numbers[i];
}

static struct group_name *decode_name(const Ibs__V1__CgroupWindow *from)
{
    struct group_name draft = {.label = from->cgroup,
                               from->pod_uid,
                               from->pod_name,
                               from->pod_namespace,
                               from->vm,
                               from->slurm_job,
                               NULL};

    for (unsigned type = 0; type < GROUP_TYPE_COUNT; type++)
        if (strcmp(from->type, group_type_name(type)) == 0)
            draft.type = type;
    return group_name_restore(&draft);
}

/* An id means something only within its run, so each is mixed with `run`. */
static int decode_group(struct aggregator *aggregator, const Ibs__V1__CgroupWindow *from,
                        uint64_t run)
{
    struct group_name *name = from->cgroup[0] ? decode_name(from) : NULL;

    if (from->cgroup[0] && !name)
        return -ENOMEM;
    for (size_t i = 0; i < from->n_named_ids; i++)
        groups_settle(&aggregator->groups, from->named_ids[i] ^ run, name);
    for (size_t i = 0; i < from->n_samplers; i++) {
        const Ibs__V1__CgroupCounts *one = from->samplers[i];
        const struct account *account = aggregator_find(aggregator, one->sampler);
        struct group_counts counts = {{one->samples, one->events, one->hitm_loads}};

        decode_served(counts.cells + GROUP_LOADS, one->loads, one->n_loads);
        decode_served(counts.cells + GROUP_CYCLES, one->load_cycles, one->n_load_cycles);
        if (account)
            groups_add(&aggregator->groups, name, from->pending_id ^ run, account->index, &counts);
    }
    group_name_unref(name);
    return 0;
}

int groups_decode(struct aggregator *aggregator, const Ibs__V1__Window *window)
{
    struct groups *groups = &aggregator->groups;
    uint64_t run = crc64_ecma_refl(0, (const uint8_t *)window->run_id, strlen(window->run_id));
    int err = 0;

    if (!groups->limit)
        return 0;
    for (size_t i = 0; !err && i < window->n_cgroups; i++)
        err = decode_group(aggregator, window->cgroups[i], run);
    /* Many hosts' windows may lie between an id and its name, so ids age only when room is short.
     */
    if (groups->count - groups->exported_count > GROUPS_MAX_IDS / 2) {
        groups->now_ns += NS_PER_SECOND;
        groups_close_window(groups, &(struct window_time){0});
    }
    return err;
}
