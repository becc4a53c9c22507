#include "agent/collect/collector_set.h"

#include <stdlib.h>

#include "agent/collect/read_pacing.h"
#include "collectors/perf/open.h"

/* On a large machine /proc/stat is slow to read, and silence takes seconds to tell anyway. */
#define SWEEPS_PER_BUSY_READ 2
#define LEAST_SUSPEND_NS (100 * NS_PER_MS)

struct collector_set {
    const struct config *config;
    struct collector_context context;
    void *states[COLLECTOR_LIMIT];
    struct cpu_busy busy;
    int64_t busy_read_ns;
    struct read_pacing pacing;
    bool was_paused;
    bool excludes_guests, holds_hardware;
    unsigned sweeps;
    int64_t suspended_ns;
};

static bool configure(struct collector_set *set, const struct config *config, struct instant now,
                      const struct reading_sink *sink)
{
    for (size_t i = 0; i < collector_count; i++)
        if (collectors[i]->configure &&
            !collectors[i]->configure(set->states[i], &set->context, &config->collectors, sink,
                                      now.monotonic_ns))
            return false;
    set->config = config;
    return true;
}

static void drop_reading(void *context, const struct reading_key *key,
                         const struct reading_value *value)
{
    (void)context, (void)key, (void)value;
}

struct collector_set *collector_set_new(const struct config *config,
                                        const struct platform *platform,
                                        const struct reader_owner *owner, struct instant now)
{
    struct collector_set *set = calloc(1, sizeof(*set));
    bool is_whole = set != NULL;

    if (set)
        set->context = (struct collector_context){platform,
                                                  owner,
                                                  {config->cgroups.enabled,
                                                   config->detail.enabled != DETAIL_OFF,
                                                   (uint32_t)config->detail.stack_depth}};
    for (size_t i = 0; is_whole && i < collector_count; i++)
        is_whole = (set->states[i] = calloc(1, collectors[i]->state_size + 1)) != NULL;
    if (is_whole && configure(set, config, now, &(struct reading_sink){drop_reading, NULL}))
        return set;
    collector_set_free(set, now);
    return NULL;
}

bool collector_set_reconfigure(struct collector_set *set, const struct config *config,
                               struct instant now, const struct reading_sink *sink)
{
    if (configure(set, config, now, sink))
        return true;
    /* It can fail only where the first did, and those that follow have not changed. */
    configure(set, set->config, now, sink);
    return false;
}

static void choose_cpus(struct cpuset *wanted, const struct cpu_choice *choice,
                        const struct topology *topology)
{
    *wanted = topology->online;
    if (choice->rule == CPUS_AUTO)
        cpuset_subtract(wanted, &topology->isolated);
    else if (choice->rule == CPUS_LISTED)
        cpuset_intersect(wanted, &choice->listed);
}

static const struct health *in_force(const struct health *pause)
{
    return pause->state == HEALTH_PAUSED ? pause : NULL;
}

/*
 * Isolated CPUs are left alone unless they are sampled anyway. Its events are read only to find
 * that hotplug has killed them, which the others on that CPU show too, unless those are paused.
 */
static void sweep_execs(struct sampler *execs, const struct topology *topology,
                        const struct sweep *sweep, bool stands_alone)
{
    struct cpuset cpus = topology->online, quiet = topology->isolated, resting = *sweep->wanted;

    cpuset_subtract(&quiet, sweep->wanted);
    cpuset_subtract(&cpus, &quiet);
    cpuset_foreach (cpu, sweep->resting)
        cpuset_add(&resting, cpu);
    cpuset_subtract(&resting, sweep->died);
    sampler_sweep(execs, &(struct sweep){sweep->now_ns, &cpus, sweep->online_count,
                                         .resting = stands_alone ? NULL : &resting});
}

static void sweep_collectors(struct collector_set *set, struct collector_sweep *sweep,
                             struct sampler *execs, struct status *status)
{
    struct collector_status statuses[COLLECTOR_LIMIT];
    bool is_paused = sweep->all_pause || sweep->exclusive_pause || sweep->core_pause;

    for (int is_last = 0; is_last <= 1; is_last++) {
        for (size_t i = 0; i < collector_count; i++)
            if (collectors[i]->opens_last == is_last)
                statuses[i] = collectors[i]->sweep(set->states[i], sweep);
        if (execs && sweep->holds_hardware) {
            sweep_execs(execs, sweep->topology, &sweep->cpus, is_paused || set->was_paused);
            execs = NULL;
        }
    }
    for (size_t i = 0; i < collector_count; i++)
        status_add(status, collectors[i]->name, statuses[i]);
    set->holds_hardware = sweep->holds_hardware;
    set->was_paused = is_paused;
}

static void read_busy(struct collector_set *set, const struct topology *topology, int64_t now_ns)
{
    struct cpu_busy before = set->busy;

    set->busy = (struct cpu_busy){0};
    cpu_busy_read(&set->busy, set->context.platform->roots.procfs, topology->cpu_end);
    read_pacing_judge(&set->pacing, &before, &set->busy, now_ns - set->busy_read_ns);
    set->busy_read_ns = now_ns;
    cpu_busy_free(&before);
}

void collector_set_sweep(struct collector_set *set, const struct topology *topology,
                         const struct pauses *pauses, struct sampler *execs, struct instant now,
                         struct status *status)
{
    const struct roots *roots = &set->context.platform->roots;
    struct cpuset wanted, resting, died = {0};
    struct collector_sweep sweep = {
        .cpus = {now.monotonic_ns, &wanted, cpuset_count(&topology->online), NULL, &resting, &died},
        .topology = topology,
        .roots = roots,
        .all_pause = in_force(&pauses->all),
        .exclusive_pause = in_force(&pauses->exclusive),
        .core_pause = in_force(&pauses->core),
        .excludes_guests = perf_guests_own_counters(roots->sysfs),
    };

    /* After a suspend, even the boot CPU's events may look alive and deliver nothing. */
    if (now.suspended_ns - set->suspended_ns >= LEAST_SUSPEND_NS ||
        sweep.excludes_guests != set->excludes_guests)
        collector_set_detach(set, now);
    set->excludes_guests = sweep.excludes_guests;
    set->suspended_ns = now.suspended_ns;

    if (set->sweeps++ % SWEEPS_PER_BUSY_READ == 0) {
        read_busy(set, topology, now.monotonic_ns);
        sweep.cpus.busy = &set->busy;
    }
    read_pacing_next(&set->pacing, &resting);
    choose_cpus(&wanted, &set->config->cpus, topology);
    sweep_collectors(set, &sweep, execs, status);
}

bool collector_set_holds_hardware(const struct collector_set *set)
{
    return set->holds_hardware;
}

void collector_set_report(struct collector_set *set, const struct reading_sink *sink)
{
    for (size_t i = 0; i < collector_count; i++)
        if (collectors[i]->report)
            collectors[i]->report(set->states[i], sink);
}

void collector_set_visit_samplers(const struct collector_set *set, sampler_visitor *visit,
                                  void *context)
{
    for (size_t i = 0; i < collector_count; i++)
        if (collectors[i]->visit_samplers)
            collectors[i]->visit_samplers(set->states[i], visit, context);
}

void collector_set_detach(struct collector_set *set, struct instant now)
{
    for (size_t i = 0; i < collector_count; i++)
        if (collectors[i]->detach && set->states[i])
            collectors[i]->detach(set->states[i], now.monotonic_ns);
}

void collector_set_add_needs(const struct collector_set *set, size_t index,
                             struct collector_needs *needs)
{
    needs->measured[0] = '\0';
    if (collectors[index]->add_needs)
        collectors[index]->add_needs(set->states[index], needs);
}

void collector_set_free(struct collector_set *set, struct instant now)
{
    if (!set)
        return;
    collector_set_detach(set, now);
    for (size_t i = 0; i < collector_count; i++) {
        if (collectors[i]->free && set->states[i])
            collectors[i]->free(set->states[i]);
        free(set->states[i]);
    }
    cpu_busy_free(&set->busy);
    free(set);
}
