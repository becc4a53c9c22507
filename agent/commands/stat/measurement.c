#include "agent/commands/stat/measurement.h"

#include <errno.h>
#include <string.h>

#include "agent/analysis/sampler_figures.h"
#include "collectors/host/topology_scan.h"
#include "collectors/perf/access.h"
#include "collectors/samplers/pebs.h"

/* A tenth of the agent's: one command has less time in which to gather its samples. */
#define IBS_PERIOD 1000000

void measurement_init(struct measurement *measurement, const struct platform *platform)
{
    *measurement = (struct measurement){.platform = platform,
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

static void start_sampling(struct measurement *measurement, const struct task_list *tasks,
                           uint64_t period)
{
    const struct cpuset *online = &measurement->topology->online;
    struct memory_sampler *memory = &measurement->memory;

    memory_sampler_init(memory, period ? period : IBS_PERIOD, period ? period : PEBS_PERIOD,
                        cpuset_next(online, 0), measurement->platform);
    memory->perf->tasks = *tasks;
    /* Each CPU's event is enabled for as long as the task runs on any, so their sum misleads. */
    memory->perf->base.info.measures &= ~BIT(MEASURES_RUN_TIME);
    if (memory->backend == &memory->ibs.driver.base)
        memory->perf->base.obstacle =
            health_make(HEALTH_UNSUPPORTED, "driver", "unload the module",
                        "the AMD IBS Toolkit's module is loaded, and cannot follow a process");
    sampler_init(&measurement->sampler, &memory->perf->base,
                 collection_reader_owner(measurement->collection));
    sampler_sweep(&measurement->sampler,
                  &(struct sweep){clock_now().monotonic_ns, online, cpuset_count(online), NULL});
    measurement->sampling = measurement->sampler.health;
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
    return measurement->snapshot != NULL;
}

void measurement_free(struct measurement *measurement)
{
    stop(measurement);
    counting_free(&measurement->counting);
    snapshot_unref(measurement->snapshot);
    topology_unref(measurement->topology);
    publisher_free(measurement->publisher);
}
