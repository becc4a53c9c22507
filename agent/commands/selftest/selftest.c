#include "agent/commands/selftest/selftest.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "agent/base/clock.h"
#include "agent/commands/selftest/work.h"
#include "collectors/host/topology_scan.h"
#include "collectors/memory_sampler.h"
#include "collectors/samplers/pebs.h"

/* Each gives some hundreds or thousands of samples a second. */
#define CACHE_PERIOD 262144
#define MEMORY_PERIOD 16384
#define COST_PERIOD 262144
#define SLOW_LOAD_PERIOD 10007

#define ENOUGH_LOADS 400
#define CASE_LIMIT_NS (4 * NS_PER_SECOND)
#define SLICE_NS 20e6
#define COST_PAIRS 41

#define CACHE_LEVELS 6
/* For a machine that does not tell: the largest that one core of an EPYC reaches. */
#define ASSUMED_CACHE_BYTES ((uint64_t)96 * 1024 * 1024)

struct run {
    const struct topology *topology;
    struct test_case *test; /* may be NULL */
    uint64_t samples;
};

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    struct run *run = context;

    run->samples += count;
    if (run->test)
        case_take(run->test, run->topology, samples, count);
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    (void)cpu;
    ((struct run *)context)->samples += coverage->lost + coverage->invalid;
}

static void drain(struct cpu_reader *reader, struct run *run)
{
    reader->ops->drain(reader, &(struct sample_sink){take_samples, take_coverage, run, NULL});
}

static struct cpu_reader *open_reader(const struct selftest *test,
                                      const struct memory_sampler *memory, struct health *why)
{
    *why = memory->backend->obstacle;
    return why->state == HEALTH_RUNNING
               ? memory->backend->open(memory->backend, test->cpu, clock_now().monotonic_ns, why)
               : NULL;
}

static void close_reader(struct cpu_reader *reader, struct run *run)
{
    reader->ops->stop(reader);
    drain(reader, run);
    reader->ops->close(reader);
}

static struct health sample_case(struct selftest *test, struct test_case *one, struct work *work)
{
    struct run run = {test->topology, one, 0};
    struct memory_sampler memory;
    struct health health;
    char comm[32];

    /* So that `top` and profilers show which case runs. */
    snprintf(comm, sizeof(comm), "ibs_%s", one->name);
    prctl(PR_SET_NAME, comm);
    memory_sampler_init(&memory, case_is_in_memory(one) ? MEMORY_PERIOD : CACHE_PERIOD,
                        SLOW_LOAD_PERIOD, test->cpu, test->platform);

    double step_ns = work_time_step(work);
    int64_t end_ns = clock_now().monotonic_ns + CASE_LIMIT_NS;
    struct cpu_reader *reader = open_reader(test, &memory, &health);

    one->clock_cycles = step_ns * test->hertz / NS_PER_SECOND;
    while (reader && one->loads < ENOUGH_LOADS && clock_ms_until(end_ns)) {
        work_run(work, (uint64_t)(SLICE_NS / step_ns));
        drain(reader, &run);
    }
    if (reader)
        close_reader(reader, &run);
    prctl(PR_SET_NAME, "ibs_exporter");
    return health;
}

/*
 * The same work without the sampler and with it, in turn. Reading the samples is part of the cost.
 */
static struct health measure_cost(struct selftest *test, const struct memory_sampler *memory,
                                  struct work *work)
{
    uint64_t steps = (uint64_t)(SLICE_NS / work_time_step(work));
    double costs[COST_PAIRS], samples = 0, seconds = 0;
    struct health health = HEALTH_OK;

    for (size_t i = 0; i < COST_PAIRS; i++) {
        struct run run = {0};
        double plain_ns = work_run(work, steps) * (double)steps;
        struct cpu_reader *reader = open_reader(test, memory, &health);
        int64_t start_ns = clock_now().monotonic_ns;

        if (!reader)
            return health;
        work_run(work, steps);
        drain(reader, &run);

        double sampled_ns = (double)(clock_now().monotonic_ns - start_ns);

        costs[i] = run.samples ? (sampled_ns - plain_ns) / (double)run.samples : 0;
        samples += (double)run.samples;
        seconds += plain_ns / NS_PER_SECOND;
        close_reader(reader, &run);
    }
    test->sample_ns = median_of(costs, COST_PAIRS);
    /* Unless three in four pairs agree that there is a cost, the median is noise. */
    if (costs[COST_PAIRS / 4] <= 0)
        test->sample_ns = NAN;
    test->events_per_second = samples * (double)memory->backend->info.period / seconds;
    return health;
}

static struct health run_case(struct selftest *test, struct test_case *one,
                              const struct memory_sampler *for_cost)
{
    struct health health = HEALTH_OK;
    struct work work;
    int err = work_make_chase(&work, one->bytes, test->topology->nodes[one->node].id);

    if (err)
        one->skipped = err == -EPERM ? "mbind() is forbidden; a container needs CAP_SYS_NICE"
                                     : "cannot allocate on that node";
    else
        health = sample_case(test, one, &work);
    /* PEBS samples only slow loads, so its cost shows only in a chase through memory. */
    if (health.state == HEALTH_RUNNING && for_cost->is_pebs && !one->skipped &&
        isnan(test->sample_ns))
        health = measure_cost(test, for_cost, &work);
    work_free(&work);
    return health;
}

static uint64_t largest_cache(const char *sysfs, uint32_t cpu)
{
    uint64_t largest = 0;

    for (unsigned level = 0; level < CACHE_LEVELS; level++) {
        char *size = file_read("%s/devices/system/cpu/cpu%u/cache/index%u/size", sysfs, cpu, level);
        uint64_t bytes = size ? strtoull(size, NULL, 10) * 1024 : 0;

        largest = bytes > largest ? bytes : largest;
        free(size);
    }
    return largest ? largest : ASSUMED_CACHE_BYTES;
}

static int stay_on(uint32_t cpu)
{
    struct cpuset only = {0};

    cpuset_add(&only, cpu);
    return sched_setaffinity(0, sizeof(only), (cpu_set_t *)&only) ? -errno : 0;
}

struct health selftest_run(struct selftest *test, const struct platform *platform,
                           uint64_t ibs_period)
{
    struct memory_sampler memory;
    struct work additions = {0};
    struct health health;

    *test =
        (struct selftest){.platform = platform, .cpu = (uint32_t)sched_getcpu(), .sample_ns = NAN};
    memory_sampler_init(&memory, COST_PERIOD, SLOW_LOAD_PERIOD, test->cpu, platform);
    memcpy(test->sampler, memory.backend->info.name, sizeof(test->sampler));
    test->backend = memory.backend->name;
    test->default_period = memory.is_pebs ? PEBS_PERIOD : ibs_period;

    struct cpu_reader *reader = open_reader(test, &memory, &health);

    if (!reader)
        return health;
    close_reader(reader, &(struct run){0});

    int err = topology_scan(&test->topology, &platform->roots, &platform->cpu, NULL);

    if (err)
        return topology_scan_health(&platform->roots, err);
    test->cases = calloc(test->topology->node_count + 2U, sizeof(*test->cases));
    err = test->cases ? stay_on(test->cpu) : -ENOMEM;
    if (err)
        return health_make(HEALTH_FAILED, "resources", "", "cannot prepare CPU %u: %s", test->cpu,
                           strerror(-err));
    test->case_count =
        cases_plan(test->cases, test->topology, topology_cpu_node(test->topology, test->cpu),
                   largest_cache(platform->roots.sysfs, test->cpu), !memory.is_pebs);
    test->hertz = NS_PER_SECOND / work_time_step(&additions);
    for (size_t i = 0; health.state == HEALTH_RUNNING && i < test->case_count; i++)
        if (!test->cases[i].skipped)
            health = run_case(test, &test->cases[i], &memory);
    return health.state != HEALTH_RUNNING || memory.is_pebs
               ? health
               : measure_cost(test, &memory, &additions);
}

void selftest_free(struct selftest *test)
{
    topology_unref(test->topology);
    free(test->cases);
}

/* Without a case in memory, too little has been shown. */
bool selftest_passed(const struct selftest *test)
{
    bool reached_memory = false;

    for (size_t i = 0; i < test->case_count; i++) {
        if (case_fault(&test->cases[i]))
            return false;
        reached_memory |= !test->cases[i].skipped && case_is_in_memory(&test->cases[i]);
    }
    return reached_memory;
}
