#include "agent/commands/doctor/trial.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/commands/doctor/series.h"
#include "collectors/host/topology_scan.h"
#include "collectors/profilers/profilers.h"

/* One round gives some hundreds of samples at the default period; a long period needs more. */
#define ROUND_NS (400 * NS_PER_MS)
#define MAX_ROUNDS 5
#define ENOUGH_SAMPLES 10
#define LONGEST_CONCLUSIVE_PERIOD 50000000

static void take_samples(void *context, const struct sample *samples, size_t count)
{
    struct trial *trial = context;

    trial->op_samples += count;
    for (size_t i = 0; i < count; i++) {
        trial->without_address += samples[i].address_withheld;
        trial->with_address += !samples[i].address_withheld && samples[i].physical_address;
    }
}

static void take_coverage(void *context, uint32_t cpu, const struct coverage *coverage)
{
    (void)context, (void)cpu, (void)coverage;
}

static int adopt(void *context, struct cpu_reader *reader)
{
    (void)context, (void)reader;
    return 0;
}

static bool is_op(const struct cpu_reader *reader)
{
    return reader->info->measures & BIT(MEASURES_MEMORY);
}

static void drain(void *context, struct cpu_reader *reader)
{
    if (is_op(reader))
        reader->ops->drain(reader,
                           &(struct sample_sink){take_samples, take_coverage, context, NULL});
}

static void cover(void *context, struct cpu_reader *reader, const struct coverage *coverage)
{
    struct trial *trial = context;

    trial->op_running_ns += is_op(reader) ? coverage->running_ns : 0;
    drain(context, reader);
}

/* Gives the sampler loads and stores to catch, from a task that has no capabilities. */
static void touch_memory(void)
{
    volatile uint32_t cells[1024] = {0};

    for (int64_t end_ns = clock_now().monotonic_ns + ROUND_NS; clock_ms_until(end_ns);)
        for (size_t i = 0; i < ARRAY_LENGTH(cells); i++)
            cells[i] += 1;
}

static bool wants_more(const struct trial *trial, const struct config *config)
{
    return config->collectors.op.enabled &&
           health_is_up(&status_find(&trial->status, "ibs")->health) &&
           trial->with_address + trial->without_address < ENOUGH_SAMPLES;
}

/* The trial is too short for a sampler's own verdict, but here we know that a CPU was busy. */
static bool op_was_silent(const struct trial *trial, const struct sampler *op)
{
    bool must_deliver = op->backend->slowest_rate && !op->cpus.excluded &&
                        op->backend->info.period <= LONGEST_CONCLUSIVE_PERIOD;

    return op->cpus.attached && !trial->op_samples && (must_deliver || !trial->op_running_ns);
}

static void keep_first(void *first, const struct sampler *sampler)
{
    if (!*(const struct sampler **)first)
        *(const struct sampler **)first = sampler;
}

static void sweep(struct trial *trial, struct collector_set *set)
{
    trial->status.count = 0;
    collector_set_sweep(set, trial->topology, &(struct pauses){0}, NULL, clock_now(),
                        &trial->status);
}

static void try_ibs(struct trial *trial, struct collector_set *set, const struct config *config)
{
    const struct sampler *op = NULL;

    sweep(trial, set);
    for (int round = 0; round < MAX_ROUNDS && wants_more(trial, config); round++) {
        touch_memory();
        sweep(trial, set);
    }
    collector_set_visit_samplers(set, keep_first, &op);
    if (op && wants_more(trial, config) && op_was_silent(trial, op))
        trial->status.entries[status_find(&trial->status, "ibs") - trial->status.entries].health =
            sampler_silence(HEALTH_FAILED, 1);
}

static void add_needs(struct trial *trial, const struct collector_set *set,
                      const struct config *config)
{
    struct collector_needs *needs = &trial->needs;
    uint64_t cpus = cpuset_count(&trial->topology->online);

    for (size_t i = 0; i < collector_count; i++) {
        collector_set_add_needs(set, i, needs);
        memcpy(trial->measured[i], needs->measured, sizeof(needs->measured));
    }
    if (config->collectors.yield_to.count && collector_set_holds_hardware(set)) {
        needs->descriptors += cpus;
        needs->locked_bytes += cpus * (EXEC_RING_BYTES + (uint64_t)getpagesize());
    }
}

int trial_run(struct trial *trial, const struct config *config, const struct platform *platform)
{
    const struct reader_owner owner = {adopt, cover, drain, trial};

    *trial = (struct trial){0};

    int err = topology_scan(&trial->topology, &platform->roots, &platform->cpu, NULL);

    if (err)
        trial->topology = topology_new(NULL);

    struct collector_set *set =
        trial->topology ? collector_set_new(config, platform, &owner, clock_now()) : NULL;

    if (!set)
        return -ENOMEM;
    try_ibs(trial, set, config);
    status_add(&trial->status, "topology",
               (struct collector_status){"sysfs", topology_scan_health(&platform->roots, err)});
    add_needs(trial, set, config);
    err = series_estimate(trial, set, config, platform) ? 0 : -ENOMEM;
    collector_set_free(set, clock_now());
    return err;
}
