#include "agent/commands/doctor/trial.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/collect/live/supervisor.h"
#include "agent/commands/doctor/series.h"
#include "collectors/host/topology_scan.h"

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
    return config->op.enabled && health_is_up(&trial->status.collectors[COLLECTOR_IBS].health) &&
           trial->with_address + trial->without_address < ENOUGH_SAMPLES;
}

/* The trial is too short for a sampler's own verdict, but here we know that a CPU was busy. */
static bool op_was_silent(const struct trial *trial, const struct sampler *op)
{
    bool must_deliver = op->backend->slowest_rate && !op->cpus.excluded &&
                        op->backend->info.period <= LONGEST_CONCLUSIVE_PERIOD;

    return op->cpus.attached && !trial->op_samples && (must_deliver || !trial->op_running_ns);
}

static void note_sampler(struct trial *trial, const struct collector_set_entry *entry)
{
    const struct sampler *sampler = &entry->sampler;
    char *list = trial->samplers[entry->collector];
    size_t length = strlen(list);

    if (!entry->active || sampler->health.state == HEALTH_UNSUPPORTED)
        return;
    if (sampler->cpus.attached)
        snprintf(list + length, HEALTH_TEXT_SIZE - length, "%s%s on %u of %u CPUs",
                 length ? ", " : "", sampler->backend->info.name, sampler->cpus.attached,
                 sampler->cpus.wanted);
    /* A stand-in for IBS stops once IBS works, so the two never need room together. */
    if (entry->rule != RUN_ALWAYS && trial->descriptors)
        return;
    trial->descriptors += sampler->cpus.wanted;
    trial->locked_bytes += sampler->cpus.wanted * sampler->backend->locked_bytes;
    if (trial->ring_bytes < sampler->backend->locked_bytes)
        trial->ring_bytes = sampler->backend->locked_bytes;
}

static void note_counters(struct trial *trial, enum collector collector,
                          const struct counters *counters)
{
    static const char *const prefixes[] = {
        [READING_EVENT] = "", [READING_DRAM] = "DRAM ", [READING_LINK] = "link "};
    char *list = trial->samplers[collector];

    trial->descriptors += counters_descriptors(counters);
    for (size_t i = 0; health_is_up(&counters->health) && i < counters->counted_count; i++) {
        const struct counted *counted = counters->counted[i];
        size_t length = strlen(list);

        if (counted->refusal.state == HEALTH_RUNNING)
            snprintf(list + length, HEALTH_TEXT_SIZE - length, "%s%s%s", length ? ", " : "",
                     prefixes[counted->key.kind], counted->key.name);
    }
}

int trial_run(struct trial *trial, const struct config *config, const struct platform *platform)
{
    const struct reader_owner host = {adopt, cover, drain, trial};
    struct collector_set collector_set;

    *trial = (struct trial){0};

    int err = topology_scan(&trial->topology, platform, NULL);

    trial->status.collectors[COLLECTOR_TOPOLOGY] = topology_status(platform, err);
    if (err)
        trial->topology = topology_new(NULL);
    if (!trial->topology)
        return -ENOMEM;
    if (collector_set_init(&collector_set, config, platform, &host)) {
        collector_set_free(&collector_set, clock_now());
        return -ENOMEM;
    }

    collector_set_sweep(&collector_set, trial->topology, clock_now(), &trial->status);
    for (int round = 0; round < MAX_ROUNDS && wants_more(trial, config); round++) {
        touch_memory();
        collector_set_sweep(&collector_set, trial->topology, clock_now(), &trial->status);
    }
    if (wants_more(trial, config) && op_was_silent(trial, &collector_set.entries[0]->sampler))
        trial->status.collectors[COLLECTOR_IBS].health = sampler_silence(HEALTH_FAILED, 1);
    for (size_t i = 0; i < collector_set.count; i++)
        note_sampler(trial, collector_set.entries[i]);
    if (config->yield_to.count && (health_is_up(&trial->status.collectors[COLLECTOR_IBS].health) ||
                                   counters_hold_cores(&collector_set.counters))) {
        uint64_t cpus = cpuset_count(&trial->topology->online);

        trial->descriptors += cpus;
        trial->locked_bytes += cpus * (EXEC_RING_BYTES + (uint64_t)getpagesize());
    }
    note_counters(trial, COLLECTOR_COUNTERS, &collector_set.counters);
    note_counters(trial, COLLECTOR_UNCORE, &collector_set.uncore);
    err = series_estimate(trial, &collector_set);
    collector_set_free(&collector_set, clock_now());
    return err;
}
