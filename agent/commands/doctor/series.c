#include "agent/commands/doctor/series.h"

#include <errno.h>
#include <math.h>

#include "agent/collect/aggregation/aggregator_attribution.h"
#include "agent/render/metrics/walk.h"

struct census {
    size_t all, of_groups;
};

static void count_series(void *context, const struct series *series)
{
    struct census *census = context;
    size_t lines = series->histogram ? HISTOGRAM_CLASSIC_COUNT + 3 : 1;

    census->all += lines;
    census->of_groups += strncmp(series->family->name, "ibs_cgroup_", strlen("ibs_cgroup_")) == 0 &&
                         series->family->labels[0];
}

/* They appear only once there are enough samples, so the trial has none. */
static void foresee_peaks(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->sampler_count; i++)
        for (uint16_t node = 0; node < snapshot->totals.topology->node_count; node++)
            snapshot->samplers[i].peaks[node] = (struct peak){1, 1};
}

struct dry_run {
    struct aggregator *aggregator;
    uint32_t cpu_end;
    bool has_failed;
};

static void open_sampler(void *context, const struct sampler *sampler)
{
    struct dry_run *dry_run = context;

    if (!sampler->cpus.attached)
        return;

    struct sampler_counts *counts =
        aggregator_open_sampler(dry_run->aggregator, &sampler->backend->info);

    dry_run->has_failed |= !counts;
    for (uint32_t cpu = 0; counts && cpu < dry_run->cpu_end; cpu++)
        if (sampler_has_cpu(sampler, cpu))
            sampler_counts_add_cpu(counts, cpu);
}

/* What the agent would publish before its first window, or NULL. */
static struct snapshot *first_snapshot(const struct trial *trial, struct collector_set *set,
                                       const struct config *config, const struct run_info *run)
{
    const struct attribution_limits limits = {
        .group_limit = config->cgroups.enabled ? config->cgroups.limit : 0};
    struct dry_run dry_run = {aggregator_new(run, trial->topology, NULL), trial->topology->cpu_end,
                              false};
    struct aggregator *aggregator = dry_run.aggregator;
    struct snapshot *snapshot = NULL;

    if (aggregator && aggregator_start_attribution(aggregator, &limits, clock_now())) {
        collector_set_visit_samplers(set, open_sampler, &dry_run);
        aggregator_take_sweep(aggregator, set, 0, 0);
        aggregator_set_status(aggregator, &trial->status);
        snapshot = dry_run.has_failed ? NULL : aggregator_snapshot(aggregator);
    }
    aggregator_free(aggregator);
    return snapshot;
}

bool series_estimate(struct trial *trial, struct collector_set *set, const struct config *config,
                     const struct platform *platform)
{
    const struct agent_figures figures = {.passwords_refused = NAN, .web_config_current = NAN};
    struct snapshot *snapshot =
        first_snapshot(trial, set, config, &(struct run_info){.host.cpu = platform->cpu});
    struct census census = {0};

    if (!snapshot)
        return false;
    foresee_peaks(snapshot);
    walk_series(&(struct metrics_input){&snapshot->totals, snapshot, NULL, &config->metrics_exclude,
                                        &figures},
                count_series, &census);
    snapshot_unref(snapshot);

    /* So far there are only `other` and `unknown`. */
    trial->series = census.all;
    trial->most_series = trial->series + census.of_groups / 2 * config->cgroups.limit;
    if (census.of_groups)
        trial->most_series += EXPORTED_FINDINGS;
    if (census.of_groups && config->collectors.placement == PLACEMENT_AUTO)
        trial->most_series +=
            (size_t)PLACEMENT_COSTLIEST_GROUPS * topology_count_nodes(trial->topology);
    return true;
}
