#include "agent/collect/attribution/attributor.h"

#include <errno.h>
#include <stdlib.h>

#include "collectors/host/cgroup_hierarchy.h"

#define FIRST_SAMPLE_QUEUE_CAPACITY ((size_t)16 * 1024)
#define LARGEST_SAMPLE_QUEUE_CAPACITY ((size_t)256 * 1024)
#define IDS_PER_BATCH ID_COUNTS_LIMIT
#define GROUP_CACHE_SIZE 4093
#define RETIRE_EVERY_NS NS_PER_SECOND
#define MAY_BE_REMOVED_NS (2 * NS_PER_SECOND)

/* What is taken from the aggregator at once. */
struct batch {
    struct rank_time time;
    uint64_t ids[IDS_PER_BATCH];
    size_t id_count;
    struct batch_sampler {
        struct sampler_info info;
        double unqueued;
        bool has_groups;
    } * samplers;
    size_t sampler_count;
};

static struct aggregator *enter(const struct attributor *attributor)
{
    return attributor->door.enter(attributor->door.context);
}

static void leave(const struct attributor *attributor, bool has_new_totals)
{
    attributor->door.leave(attributor->door.context, has_new_totals);
}

int attributor_init(struct attributor *attributor, struct instant now)
{
    const struct cgroups_config *config = attributor->config;
    struct aggregator *aggregator = enter(attributor);

    attributor->wanted_capacity = attributor->cgroup_paths.roots
                                      ? FIRST_SAMPLE_QUEUE_CAPACITY
                                      : LARGEST_SAMPLE_QUEUE_CAPACITY / 2;
    if (!attributor->ranks)
        attributor->wanted_capacity = 0;
    aggregator->sample_queue.has_detail = attributor->sample_queue.has_detail =
        attributor->has_detail;

    bool is_ready =
        (!config->enabled || groups_init(&aggregator->groups, config->limit, now) == 0) &&
        sample_queue_reserve(&aggregator->sample_queue, attributor->wanted_capacity);

    leave(attributor, false);
    return is_ready && namer_init(&attributor->namer, config,
                                  attributor->cgroup_paths.roots ? config->pod_logs : NULL)
               ? 0
               : -ENOMEM;
}

bool attributor_reconfigure(struct attributor *attributor, const struct cgroups_config *config)
{
    struct namer namer;

    if (!namer_init(&namer, config, attributor->cgroup_paths.roots ? config->pod_logs : NULL)) {
        namer_free(&namer);
        return false;
    }

    struct groups *groups = &enter(attributor)->groups;

    if (config->enabled)
        groups_set_limit(groups, config->limit);
    if (!namer_groups_alike(&namer, &attributor->namer)) {
        groups_forget_names(groups);
        attributor->renamed_ns = groups->now_ns;
    }
    leave(attributor, false);
    namer_free(&attributor->namer);
    attributor->namer = namer;
    attributor->config = config;
    return true;
}

void attributor_take_sideband(struct attributor *attributor, const struct sideband *sideband)
{
    if (sideband->kind == SIDEBAND_CGROUP)
        cgroup_paths_add(&attributor->cgroup_paths, sideband->id, sideband->text);
    else if (attributor->has_detail)
        symbolizer_take_sideband(&attributor->symbolizer, sideband);
}

/* The middle of what the previous batch has left of the window. */
static struct rank_time time_after_tick(const struct window_time *window, int64_t previous_ns)
{
    int64_t left_ns = window->end_ns > previous_ns ? window->end_ns - previous_ns : 0;

    left_ns = left_ns < window->duration_ns ? left_ns : window->duration_ns;
    return (struct rank_time){window->start_wall_ns + window->duration_ns - left_ns / 2,
                              window->end_ns};
}

static bool take_batch(struct attributor *attributor, struct batch *batch, struct instant now)
{
    sample_queue_reserve(&attributor->sample_queue, attributor->wanted_capacity);

    struct aggregator *aggregator = enter(attributor);
    struct groups *groups = &aggregator->groups;
    struct sample_queue full = aggregator->sample_queue;

    batch->samplers = attributor->sample_queue.sideband && attributor->sample_queue.recent
                          ? calloc(aggregator->account_count + 1, sizeof(*batch->samplers))
                          : NULL;
    if (!batch->samplers) {
        leave(attributor, false);
        return false;
    }
    batch->time = aggregator->sequence == attributor->sequence
                      ? (struct rank_time){now.wall_ns, now.monotonic_ns}
                      : time_after_tick(&aggregator->last_window, attributor->batch_ns);
    attributor->batch_ns = now.monotonic_ns;
    attributor->sequence = aggregator->sequence;
    aggregator->sample_queue = attributor->sample_queue;
    attributor->sample_queue = full;
    for (; batch->sampler_count < aggregator->account_count; batch->sampler_count++) {
        struct account *account = aggregator->accounts[batch->sampler_count];

        batch->samplers[account->index] =
            (struct batch_sampler){account->info, account->unqueued, account->by_cgroup != NULL};
        account->unqueued = 0;
        if (account->by_cgroup)
            groups_meet(groups, account->by_cgroup);
    }
    for (size_t i = 0; i < groups->id_count && batch->id_count < IDS_PER_BATCH; i++)
        if (groups_wants_name(groups, &groups->ids[i]))
            batch->ids[batch->id_count++] = groups->ids[i].id;
    leave(attributor, false);
    return true;
}

/* False if it cannot be told yet. */
static bool find_name(struct attributor *attributor, uint64_t id, struct group_name **name)
{
    const struct roots *roots = attributor->cgroup_paths.roots;
    char pid[24], *read = NULL;
    const char *path = NULL;

    if (id == CGROUP_OF_PROCESS) {
        path = "/"; /* the idle task */
    } else if (id & CGROUP_OF_PROCESS) {
        snprintf(pid, sizeof(pid), "%u", (uint32_t)id);
        path = read = roots ? hierarchy_path_of(roots->procfs, pid) : NULL;
    } else if (!cgroup_paths_find(&attributor->cgroup_paths, id, &path)) {
        return false;
    }
    *name = path ? namer_name(&attributor->namer, path) : NULL;
    free(read);
    return true;
}

static void name_ids(struct attributor *attributor, const struct batch *batch)
{
    bool has_new_totals = false;

    for (size_t i = 0; i < batch->id_count; i++) {
        struct group_name *name;

        if (!find_name(attributor, batch->ids[i], &name))
            continue;

        struct groups *groups = &enter(attributor)->groups;

        groups_name(groups, batch->ids[i], name);
        has_new_totals |= groups->handover_count > 0;
        leave(attributor, false);
        group_name_unref(name);
    }
    if (has_new_totals) {
        enter(attributor);
        leave(attributor, true);
    }
}

/* `names` has room for the limit. Each gets a reference. */
static size_t find_idle(const struct attributor *attributor, struct group_name **names,
                        int64_t expired_ns, int64_t now_ns)
{
    const struct groups *groups = &enter(attributor)->groups;
    bool are_places_scarce = groups->exported_count >= groups->limit - groups->limit / 4;
    size_t count = 0;

    for (size_t i = GROUPS_FIRST_NAMED; i < groups->count; i++) {
        const struct group *group = groups->list[i];
        bool may_be_removed = are_places_scarce && !group->is_removed &&
                              now_ns - group->active_ns >= MAY_BE_REMOVED_NS;

        if (group->is_exported && (group->active_ns <= expired_ns || may_be_removed))
            names[count++] = group_name_ref(group->name);
    }
    leave(attributor, false);
    return count;
}

static void retire_groups(struct attributor *attributor, int64_t now_ns)
{
    int64_t expired_ns = now_ns - (int64_t)attributor->config->linger_ns;
    struct group_name **idle = calloc(attributor->config->limit, sizeof(struct group_name *));
    size_t count = idle ? find_idle(attributor, idle, expired_ns, now_ns) : 0;

    for (size_t i = 0; i < count; i++) {
        bool is_there = cgroup_paths_has_path(&attributor->cgroup_paths, idle[i]->path);
        struct groups *groups = &enter(attributor)->groups;

        if (!is_there)
            groups_note_removal(groups, idle[i]);
        /* One that is still there goes only if it has had no sample since the rules changed. */
        groups_retire(groups, idle[i],
                      is_there && attributor->renamed_ns < expired_ns ? attributor->renamed_ns
                                                                      : expired_ns);
        leave(attributor, false);
        group_name_unref(idle[i]);
    }
    free(idle);
}

struct cached_group {
    uint64_t id;
    const char *label, *title;
    bool is_vm;
};

static const struct cached_group *group_of(const struct attributor *attributor,
                                           struct cached_group *cache, uint64_t id)
{
    struct cached_group *cached = &cache[id % GROUP_CACHE_SIZE];

    if (!cached->label || cached->id != id) {
        struct group_name *name = group_name_ref(groups_name_of(&enter(attributor)->groups, id));

        leave(attributor, false);

        struct topk_key key = ranks_key_of(attributor->ranks, name);

        *cached = (struct cached_group){id, key.group, key.title, name->type == GROUP_VM};
        group_name_unref(name);
    }
    return cached;
}

static void rank_samples(struct attributor *attributor, const struct batch *batch)
{
    static const struct group_name nameless = {0,  GROUP_OTHER, GROUP_LABEL_UNKNOWN, "", "", "", "",
                                               "", ""};
    const struct cached_group no_group = {.label =
                                              ranks_key_of(attributor->ranks, &nameless).group};
    struct cached_group *cache = calloc(GROUP_CACHE_SIZE, sizeof(*cache));

    for (size_t i = 0; i < attributor->sample_queue.count; i++) {
        const struct queued_samples *queued_samples = &attributor->sample_queue.entries[i];
        struct sample *sample =
            attributor->has_detail ? &attributor->sample_queue.samples[i] : NULL;
        const struct batch_sampler *sampler = &batch->samplers[queued_samples->key.sampler];
        const struct cached_group *group =
            sampler->has_groups && cache
                ? group_of(attributor, cache, queued_samples->key.cgroup_id)
                : &no_group;
        struct code_location where;

        if (sample) {
            sample->in_guest |= group->is_vm;
            where = symbolizer_find(&attributor->symbolizer, sample);
        }
        ranks_add(attributor->ranks, batch->time, &sampler->info, queued_samples,
                  &(struct topk_key){group->label, .title = group->title}, sample,
                  sample ? &where : NULL);
    }
    free(cache);
    for (size_t i = 0; i < batch->sampler_count; i++)
        if (batch->samplers[i].unqueued > 0)
            ranks_lose(attributor->ranks, batch->time, &batch->samplers[i].info,
                       batch->samplers[i].unqueued);
    ranks_tidy(attributor->ranks, batch->time);
}

void attributor_work(struct attributor *attributor, struct instant now)
{
    struct sample_queue *sample_queue = &attributor->sample_queue;
    struct batch batch = {.id_count = 0};
    struct sideband sideband;

    if (!take_batch(attributor, &batch, now))
        return;
    if (attributor->config->enabled)
        cgroup_paths_begin(&attributor->cgroup_paths, now.monotonic_ns);
    symbolizer_begin(&attributor->symbolizer, now.monotonic_ns);
    for (size_t at = 0; sample_queue_next_sideband(sample_queue, &at, &sideband);)
        attributor_take_sideband(attributor, &sideband);
    name_ids(attributor, &batch);
    if (attributor->config->enabled &&
        now.monotonic_ns - attributor->retired_ns >= RETIRE_EVERY_NS) {
        retire_groups(attributor, now.monotonic_ns);
        attributor->retired_ns = now.monotonic_ns;
    }
    if (attributor->ranks)
        rank_samples(attributor, &batch);
    /* Only a live agent cannot come back sooner instead. */
    while (attributor->cgroup_paths.roots &&
           attributor->wanted_capacity < LARGEST_SAMPLE_QUEUE_CAPACITY &&
           2 * (sample_queue->count + sample_queue->refused) > attributor->wanted_capacity)
        attributor->wanted_capacity *= 2;
    sample_queue_clear(sample_queue);
    free(batch.samplers);
}

void attributor_free(struct attributor *attributor)
{
    sample_queue_free(&attributor->sample_queue);
    namer_free(&attributor->namer);
    cgroup_paths_free(&attributor->cgroup_paths);
    symbolizer_clear(&attributor->symbolizer);
    symbol_table_free(&attributor->symbolizer.kernel);
}
