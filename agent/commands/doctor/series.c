#include "agent/commands/doctor/series.h"

#include <errno.h>
#include <math.h>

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
    for (size_t i = 0; i < snapshot->sampler_count; i++) {
        const struct sampler_totals *sampler = &snapshot->samplers[i];

        for (uint16_t node = 0; node < sampler->node_counts->node_count; node++)
            sampler->peaks[node] = (struct peak){1, 1};
    }
}

static bool open_accounts(struct aggregator *aggregator, const struct collector_set *collector_set)
{
    for (size_t i = 0; i < collector_set->count; i++) {
        const struct sampler *sampler = &collector_set->entries[i]->sampler;
        struct account *account = sampler->cpus.attached
                                      ? aggregator_open_sampler(aggregator, &sampler->backend->info)
                                      : NULL;

        if (sampler->cpus.attached && !account)
            return false;
        for (uint32_t cpu = 0; account && cpu < aggregator->topology->cpu_end; cpu++) {
            account->cpus = sampler->cpus;
            if (sampler_has_cpu(sampler, cpu))
                sampler_counts_add_cpu(account, cpu);
        }
    }
    return true;
}

int series_estimate(struct trial *trial, struct collector_set *collector_set)
{
    const struct config *config = collector_set->config;
    struct agent_figures figures = {.passwords_refused = NAN, .web_config_current = NAN};
    struct census census = {0};
    struct aggregator aggregator;

    aggregator_init(&aggregator, trial->topology);
    aggregator.status = trial->status;

    struct reading_sink sink = readings_sink(&aggregator.readings);

    collector_set_report(collector_set, &sink);

    bool is_ready = (!config->cgroups.enabled ||
                     groups_init(&aggregator.groups, config->cgroups.limit, clock_now()) == 0) &&
                    open_accounts(&aggregator, collector_set);
    struct snapshot *snapshot = is_ready ? snapshot_take(&aggregator) : NULL;

    if (snapshot) {
        foresee_peaks(snapshot);
        walk_series(&(struct metrics_input){snapshot, &collector_set->platform->cpu, NULL,
                                            &config->metrics_exclude, &figures},
                    count_series, &census);
    }
    /* So far there are only `other` and `unknown`. */
    trial->series = census.all;
    trial->most_series = trial->series + census.of_groups / 2 * config->cgroups.limit;
    is_ready = snapshot != NULL;
    snapshot_unref(snapshot);
    aggregator_free(&aggregator);
    return is_ready ? 0 : -ENOMEM;
}
