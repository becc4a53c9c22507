#include "agent/commands/stat/measurement.h"

#include <errno.h>
#include <string.h>

#include "agent/analysis/sampler_figures.h"
#include "collectors/host/topology_scan.h"
#include "collectors/perf/access.h"
#include "collectors/samplers/event_backend.h"
#include "collectors/samplers/pebs.h"

/* A tenth of the agent's: one command has less time in which to gather its samples. */
#define IBS_PERIOD 1000000
#define CLOCK_EVENT "cpu-clock/period=999983,name=cpu-clock/"
#define STACK_DEPTH 127
#define RANKED_ROWS 65536

void measurement_init(struct measurement *measurement, const struct platform *platform,
                      const struct ranking_request *ranking, struct symbol_readers *readers)
{
    *measurement = (struct measurement){.platform = platform,
                                        .ranking = ranking,
                                        .readers = readers,
                                        .run.host = {.is_known = true, .cpu = platform->cpu}};
    counting_init(&measurement->counting);
}

static struct health start_counting(struct measurement *measurement, const struct task_list *tasks)
{
    const struct platform *platform = measurement->platform;
    int err = counting_open(&measurement->counting, tasks, platform);

    /* At the usual paranoid level, anyone may count their own code but not the kernel's. */
    if (err == -EACCES) {
        counting_keep_to_user(&measurement->counting);
        err = counting_open(&measurement->counting, tasks, platform);
    }
    if (err == -ESRCH)
        return health_make(HEALTH_FAILED, "no_process", "name one that runs",
                           "the process has ended");
    if (err == -EACCES || err == -EPERM || err == -EMFILE || err == -ENOSYS)
        return perf_explain_open(platform, "counters", 0, -err);
    return err ? health_make(HEALTH_FAILED, "open_failed", "", "%s", strerror(-err)) : HEALTH_OK;
}

static struct health attach(struct measurement *measurement, struct perf_backend *backend,
                            const struct task_list *tasks)
{
    const struct cpuset *online = &measurement->topology->online;
    unsigned tables = measurement->ranking->tables;

    if (measurement->attributor)
        perf_backend_attribute(backend,
                               (struct sample_needs){true, tables & ~BIT(RANK_GROUPS),
                                                     tables & RANK_STACK_TABLES ? STACK_DEPTH : 0});
    backend->tasks = *tasks;
    /* Each CPU's event is enabled for as long as the task runs on any, so their sum misleads. */
    backend->base.info.measures &= ~BIT(MEASURES_RUN_TIME);
    sampler_init(&measurement->sampler, &backend->base,
                 collection_reader_owner(measurement->collection));
    sampler_sweep(&measurement->sampler, &(struct sweep){clock_now().monotonic_ns, online,
                                                         .online_count = cpuset_count(online)});
    return measurement->sampler.health;
}

/* A ranking by time is better than none. Whoever may not sample the kernel gets their own code. */
static void sample_time(struct measurement *measurement, const struct task_list *tasks)
{
    for (int is_limited = 0; is_limited < 2 && !measurement->sampler.cpus.attached; is_limited++) {
        sampler_detach(&measurement->sampler, clock_now().monotonic_ns);
        event_backend(&measurement->clock, is_limited ? CLOCK_EVENT "u" : CLOCK_EVENT,
                      measurement->platform);
        attach(measurement, &measurement->clock, tasks);
    }
}

static void start_sampling(struct measurement *measurement, const struct task_list *tasks,
                           uint64_t period)
{
    struct memory_sampler *memory = &measurement->memory;

    memory_sampler_init(memory, period ? period : IBS_PERIOD, period ? period : PEBS_PERIOD,
                        cpuset_next(&measurement->topology->online, 0), measurement->platform);
    if (memory->backend == &memory->ibs.driver.base)
        memory->perf->base.obstacle =
            health_make(HEALTH_UNSUPPORTED, "driver", "unload the module",
                        "the AMD IBS Toolkit's module is loaded, and cannot follow a process");
    measurement->sampling = attach(measurement, memory->perf, tasks);
    if (measurement->attributor)
        sample_time(measurement, tasks);
}

static int start_ranking(struct measurement *measurement)
{
    static const struct cgroups_config config = {.enabled = true, .limit = SUMMARY_GROUP_LIMIT};

    measurement->minutes = minutes_new(&measurement->run.host, RANKED_ROWS, true);
    if (measurement->minutes)
        measurement->attributor = attributor_new(
            &(struct attributor_plan){
                collection_aggregator(measurement->collection), &measurement->run.host, &config,
                measurement->minutes, measurement->ranking->tables, true,
                &measurement->platform->roots, 5 * NS_PER_SECOND, .readers = measurement->readers},
            clock_now());
    return measurement->attributor ? 0 : -ENOMEM;
}

void measurement_rank(struct measurement *measurement)
{
    if (!measurement->attributor)
        return;
    collection_drain(measurement->collection);
    attributor_work(measurement->attributor, clock_now());
}

struct health measurement_start(struct measurement *measurement, const struct task_list *tasks,
                                uint64_t period)
{
    int err = topology_scan(&measurement->topology, &measurement->platform->roots,
                            &measurement->platform->cpu, NULL);

    if (err)
        return topology_scan_health(&measurement->platform->roots, err);
    measurement->publisher = publisher_new(0, 0);
    err = measurement->publisher
              ? collection_start(&measurement->collection, &measurement->run,
                                 measurement->publisher, NS_PER_SECOND, measurement->topology)
              : -ENOMEM;
    if (!err && measurement->ranking->format != RANKING_NONE)
        err = start_ranking(measurement);
    if (err)
        return health_make(HEALTH_FAILED, "resources", "", "%s", strerror(-err));
    aggregator_set_status(collection_aggregator(measurement->collection), &(struct status){0});

    struct health health = start_counting(measurement, tasks);

    measurement->start_ns = clock_now().monotonic_ns;
    if (health.state == HEALTH_RUNNING)
        start_sampling(measurement, tasks, period);
    if (tasks->flags & ENABLE_ON_EXEC)
        measurement->start_ns = clock_now().monotonic_ns;
    return health;
}

static void stop(struct measurement *measurement)
{
    sampler_detach(&measurement->sampler, clock_now().monotonic_ns);
    measurement_rank(measurement);
    if (measurement->attributor)
        attributor_finish(measurement->attributor);
    attributor_free(measurement->attributor);
    measurement->attributor = NULL;
    collection_stop(measurement->collection);
    measurement->collection = NULL;
}

/* A per-CPU event of another tool always beats ours, and the only sign is in the times. */
static void judge_coverage(struct measurement *measurement, uint32_t cpu_count)
{
    struct sampler_figures figures;

    sampler_figures_of(&figures, measurement->snapshot->totals.samplers, FIGURES_ALL);

    double enabled = (double)figures.cells[CELL_ENABLED_NS] / cpu_count;
    double running = (double)figures.cells[CELL_RUNNING_NS];

    if (running < 0.9 * enabled)
        measurement->sampling = health_make(
            HEALTH_PARTIAL, "not_scheduled", "stop or pause whatever else samples memory",
            "the sampler had the hardware for only %.0f%% of the time", 100 * running / enabled);
}

bool measurement_finish(struct measurement *measurement)
{
    uint32_t cpu_count = measurement->sampler.cpus.attached;
    struct reading_sink sink =
        aggregator_reading_sink(collection_aggregator(measurement->collection));

    measurement->seconds =
        (double)(clock_now().monotonic_ns - measurement->start_ns) / NS_PER_SECOND;
    counting_finish(&measurement->counting, &sink);
    stop(measurement);
    measurement->snapshot = publisher_snapshot(measurement->publisher);
    if (measurement->snapshot && measurement->sampling.state == HEALTH_RUNNING &&
        measurement->snapshot->sampler_count)
        judge_coverage(measurement, cpu_count);
    return measurement->snapshot &&
           (!measurement->minutes || minutes_sum_open(measurement->minutes, &measurement->ranked));
}

void measurement_free(struct measurement *measurement)
{
    stop(measurement);
    counting_free(&measurement->counting);
    snapshot_unref(measurement->snapshot);
    summary_free(&measurement->ranked);
    minutes_free(measurement->minutes);
    topology_unref(measurement->topology);
    publisher_free(measurement->publisher);
}
