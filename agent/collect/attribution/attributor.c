#include "agent/collect/attribution/attributor.h"

#include <stdio.h>
#include <stdlib.h>

#include "agent/collect/aggregation/aggregator_attribution.h"
#include "agent/collect/attribution/batch_groups.h"
#include "agent/collect/attribution/cgroup_paths.h"
#include "agent/collect/attribution/detail_ranker.h"
#include "agent/collect/attribution/group_namer.h"
#include "agent/collect/attribution/group_ranker.h"
#include "collectors/host/cgroup_hierarchy.h"

#define FIRST_QUEUE_CAPACITY ((size_t)16 * 1024)
#define LARGEST_QUEUE_CAPACITY ((size_t)256 * 1024)
/* Naming and ranking one takes microseconds, so past this the detail is a sample of the samples. */
#define DETAILS_PER_SECOND 8192
#define RETIRE_EVERY_NS NS_PER_SECOND

struct attributor {
    struct attributor_plan plan;
    struct cgroup_paths paths;
    struct detail_ranker detail; /* without a symbolizer if there is none */
    struct namer namer;
    struct sample_queue queue; /* swapped with the aggregator's */
    size_t wanted_capacity;
    uint64_t thinning; /* 0 unless it is a live agent */
    size_t offered;    /* for the detail, since `paced_ns` */
    int64_t paced_ns;
    uint64_t sequence;
    int64_t batch_ns; /* when the last was taken */
    int64_t retired_ns;
    int64_t renamed_ns; /* when the rules last changed */
};

static size_t group_limit_of(const struct cgroups_config *config)
{
    return config->enabled ? config->limit : 0;
}

static struct symbolizer *new_symbolizer(const struct attributor_plan *plan)
{
    return symbolizer_new(&(struct symbolizer_plan){
        symbol_readers_supply(plan->readers), plan->roots ? plan->roots->procfs : NULL,
        plan->roots && !plan->is_for_command, &plan->readers->bpf_programs,
        plan->recorded_wall_ns});
}

struct attributor *attributor_new(const struct attributor_plan *plan, struct instant now)
{
    struct attributor *attributor = calloc(1, sizeof(*attributor));

    if (!attributor)
        return NULL;
    attributor->plan = *plan;
    attributor->paths = (struct cgroup_paths){plan->roots, .grace_ns = plan->grace_ns};
    attributor->queue.has_detail = plan->tables & ~BIT(RANK_GROUPS);
    attributor->queue.has_stacks = plan->tables & RANK_STACK_TABLES;
    if (attributor->queue.has_detail)
        attributor->detail =
            (struct detail_ranker){new_symbolizer(plan),
                                   plan->minutes,
                                   plan->host,
                                   plan->tables,
                                   .is_hurried = !plan->is_for_command,
                                   .awaits_perf_maps = plan->is_for_command && plan->roots};
    if (plan->minutes && plan->tables)
        attributor->wanted_capacity = plan->roots && !plan->is_for_command
                                          ? FIRST_QUEUE_CAPACITY
                                          : LARGEST_QUEUE_CAPACITY / 2;

    attributor->thinning = plan->roots && !plan->is_for_command;
    attributor->paced_ns = now.monotonic_ns;

    const struct attribution_limits limits = {
        group_limit_of(plan->config),         plan->is_for_command,
        attributor->wanted_capacity,          attributor->queue.has_detail,
        attributor->queue.has_stacks,         plan->minutes && !plan->is_for_command,
        plan->minutes && plan->is_for_command};

    if ((!limits.has_detail || attributor->detail.symbolizer) &&
        aggregator_start_attribution(plan->aggregator, &limits, now) &&
        namer_init(&attributor->namer, plan->config, plan->roots ? plan->config->pod_logs : NULL))
        return attributor;
    attributor_free(attributor);
    return NULL;
}

bool attributor_reconfigure(struct attributor *attributor, const struct cgroups_config *config,
                            int64_t grace_ns)
{
    struct namer namer;

    if (!namer_init(&namer, config, attributor->plan.roots ? config->pod_logs : NULL)) {
        namer_free(&namer);
        return false;
    }

    bool has_new_rules = !namer_groups_alike(&namer, &attributor->namer);
    int64_t now_ns =
        aggregator_regroup(attributor->plan.aggregator, group_limit_of(config), has_new_rules);

    if (has_new_rules)
        attributor->renamed_ns = now_ns;
    namer_free(&attributor->namer);
    attributor->namer = namer;
    attributor->plan.config = config;
    attributor->paths.grace_ns = grace_ns;
    return true;
}

void attributor_take_sideband(struct attributor *attributor, const struct sideband *sideband)
{
    if (sideband->kind == SIDEBAND_CGROUP)
        cgroup_paths_add(&attributor->paths, sideband->id, sideband->text);
    else if (attributor->detail.symbolizer)
        symbolizer_take_sideband(attributor->detail.symbolizer, sideband);
}

/* After a tick it is the window's, so that its samples and its counts share a minute. */
static struct rank_time time_of(struct attributor *attributor,
                                const struct attribution_batch *batch, struct instant now)
{
    const struct window_time *window = &batch->last_window;

    int64_t previous_ns = attributor->batch_ns;
    bool has_ticked = batch->sequence != attributor->sequence;

    attributor->batch_ns = now.monotonic_ns;
    attributor->sequence = batch->sequence;
    if (attributor->plan.is_for_command)
        return (struct rank_time){0, now.monotonic_ns};
    if (!has_ticked)
        return (struct rank_time){now.wall_ns - window_lead_ns(now.monotonic_ns - previous_ns),
                                  now.monotonic_ns};
    return (struct rank_time){window->start_wall_ns + window->duration_ns -
                                  window_lead_ns(window->duration_ns),
                              window->end_ns};
}

/* False if it cannot be told yet. */
static bool find_name(struct attributor *attributor, uint64_t id, struct group_name **name)
{
    const struct roots *roots = attributor->plan.roots;
    char pid[24], *read = NULL;
    const char *path = NULL;

    if (id == CGROUP_OF_PROCESS) {
        path = "/"; /* the idle task */
    } else if (id & CGROUP_OF_PROCESS) {
        snprintf(pid, sizeof(pid), "%u", (uint32_t)id);
        path = read = roots ? hierarchy_path_of(roots->procfs, pid) : NULL;
    } else if (!cgroup_paths_find(&attributor->paths, id, &path)) {
        return false;
    }
    *name = path ? namer_name(&attributor->namer, path) : NULL;
    free(read);
    return true;
}

static void name_ids(struct attributor *attributor, const struct attribution_batch *batch)
{
    bool has_new_totals = false;

    for (size_t i = 0; i < batch->id_count; i++) {
        struct group_name *name;

        if (!find_name(attributor, batch->ids[i], &name))
            continue;
        has_new_totals |= aggregator_name_cgroup(attributor->plan.aggregator, batch->ids[i], name);
        group_name_unref(name);
    }
    if (has_new_totals)
        aggregator_publish_totals(attributor->plan.aggregator);
}

static void retire_groups(struct attributor *attributor, int64_t now_ns)
{
    const struct attributor_plan *plan = &attributor->plan;
    int64_t expired_ns = now_ns - (int64_t)plan->config->linger_ns;
    struct group_name **idle = calloc(plan->config->limit, sizeof(struct group_name *));
    size_t count =
        idle ? aggregator_find_idle_groups(plan->aggregator, idle, expired_ns, now_ns) : 0;

    for (size_t i = 0; i < count; i++) {
        bool is_there = cgroup_paths_has_path(&attributor->paths, idle[i]->path);

        /* One that is still there goes only if it has had no sample since the rules changed. */
        aggregator_retire_group(
            plan->aggregator, idle[i], !is_there,
            is_there && attributor->renamed_ns < expired_ns ? attributor->renamed_ns : expired_ns);
        group_name_unref(idle[i]);
    }
    free(idle);
}

static void rank_detail(struct attributor *attributor, const struct attribution_batch *batch,
                        const struct queued_detail *queued, struct batch_groups *groups,
                        struct rank_time time)
{
    const struct batch_sampler *sampler = &batch->samplers[queued->key.sampler];
    const struct batch_group *group =
        sampler->has_groups ? batch_groups_find(groups, queued->key.cgroup_id) : NULL;
    double times = (double)queued->thinning,
           weight = times * sample_weight(&queued->sample, &sampler->info);
    const struct queued_samples scaled = {queued->key, times * (double)queued->sample.period,
                                          weight, weight * weight, 1};
    struct detail_sample one = {queued->sample, queued_part(&scaled, &sampler->info), time,
                                group ? group->name : NULL, queued->key.sampler};

    one.sample.in_guest |= group && group->name->type == GROUP_VM;
    detail_ranker_add(&attributor->detail, &one, &sampler->info);
}

/* Samples that wait for names must be ranked before a later window seals their minute. */
static void add_window(struct attributor *attributor, struct closed_window *window,
                       struct batch_groups *groups)
{
    const struct window_time *ended = &window->time;
    const struct rank_time time = {ended->start_wall_ns + ended->duration_ns -
                                       window_lead_ns(ended->duration_ns),
                                   ended->end_ns};

    if (attributor->detail.symbolizer)
        detail_ranker_begin(&attributor->detail, time);
    if (batch_groups_name_window(groups, window))
        minutes_add_window(attributor->plan.minutes, time, &window->summary);
    closed_window_free(window);
}

static void rank_samples(struct attributor *attributor, const struct attribution_batch *batch,
                         struct rank_time time)
{
    struct batch_groups groups = {.aggregator = attributor->plan.aggregator};

    for (size_t i = 0; i < batch->window_count; i++)
        add_window(attributor, &batch->windows[i], &groups);
    if (attributor->detail.symbolizer)
        detail_ranker_begin(&attributor->detail, time);
    rank_groups(attributor->plan.minutes, time, batch, &attributor->queue, &groups);
    for (size_t i = 0; i < attributor->queue.detail_count; i++)
        rank_detail(attributor, batch, &attributor->queue.details[i], &groups, time);
    if (attributor->detail.symbolizer)
        detail_ranker_end(&attributor->detail);
    batch_groups_free(&groups);

    for (size_t i = 0; i < batch->sampler_count; i++)
        if (batch->samplers[i].unqueued > 0)
            minutes_lose(attributor->plan.minutes, time, &batch->samplers[i].info,
                         batch->samplers[i].unqueued);
    minutes_tidy(attributor->plan.minutes, time);
}

static void pace_detail(struct attributor *attributor, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - attributor->paced_ns;

    attributor->offered += attributor->queue.offered;
    if (!attributor->thinning || elapsed_ns < NS_PER_SECOND / 2)
        return;
    attributor->thinning =
        1 + attributor->offered * NS_PER_SECOND / DETAILS_PER_SECOND / (uint64_t)elapsed_ns;
    attributor->offered = 0;
    attributor->paced_ns = now_ns;
}

void attributor_work(struct attributor *attributor, struct instant now)
{
    const struct attributor_plan *plan = &attributor->plan;
    struct sample_queue *queue = &attributor->queue;
    struct attribution_batch batch;
    struct sideband sideband;

    /* A smaller queue will do, but not one without its other parts. */
    if (!sample_queue_reserve(queue, attributor->wanted_capacity) &&
        !(queue->sideband && queue->recent))
        return;
    sample_queue_thin(queue, attributor->thinning);
    if (!aggregator_take_batch(plan->aggregator, queue, &batch))
        return;

    struct rank_time time = time_of(attributor, &batch, now);

    if (plan->config->enabled)
        cgroup_paths_begin(&attributor->paths, now.monotonic_ns);
    if (attributor->detail.symbolizer)
        symbolizer_begin(attributor->detail.symbolizer, now.monotonic_ns, now.wall_ns,
                         batch.has_gap);
    for (size_t at = 0; sample_queue_next_sideband(queue, &at, &sideband);)
        attributor_take_sideband(attributor, &sideband);

    name_ids(attributor, &batch);
    if (plan->config->enabled && now.monotonic_ns - attributor->retired_ns >= RETIRE_EVERY_NS) {
        retire_groups(attributor, now.monotonic_ns);
        attributor->retired_ns = now.monotonic_ns;
    }
    if (plan->minutes)
        rank_samples(attributor, &batch, time);

    /* Only a live agent cannot come back sooner instead. */
    while (plan->roots && attributor->wanted_capacity < LARGEST_QUEUE_CAPACITY &&
           2 * (queue->count + queue->refused) > attributor->wanted_capacity)
        attributor->wanted_capacity *= 2;
    pace_detail(attributor, now.monotonic_ns);
    sample_queue_clear(queue);
    free(batch.samplers);
    free(batch.windows);
}

void attributor_finish(struct attributor *attributor)
{
    if (attributor->detail.symbolizer)
        detail_ranker_finish(&attributor->detail);
}

void attributor_free(struct attributor *attributor)
{
    if (!attributor)
        return;
    sample_queue_free(&attributor->queue);
    namer_free(&attributor->namer);
    cgroup_paths_free(&attributor->paths);
    detail_ranker_free(&attributor->detail);
    free(attributor);
}
