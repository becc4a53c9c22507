#include "agent/collect/collector_set.h"

#include "collectors/ibs/hazards.h"
#include "collectors/perf/open.h"
#include "collectors/uncore/uncore.h"

/* On a large machine /proc/stat is slow to read, and silence takes seconds to tell anyway. */
#define SWEEPS_PER_BUSY_READ 2
/* The uncore driver is a module, which may be loaded later. */
#define SWEEPS_PER_UNCORE_SEARCH 16
#define LEAST_SUSPEND_NS (100 * NS_PER_MS)

static void choose_cpus(struct cpuset *wanted, const struct cpu_choice *choice,
                        const struct topology *topology)
{
    *wanted = topology->online;
    if (choice->rule == CPUS_AUTO)
        cpuset_subtract(wanted, &topology->isolated);
    else if (choice->rule == CPUS_LISTED)
        cpuset_intersect(wanted, &choice->listed);
}

static bool should_run(struct collector_set_entry *const *entry, bool has_ibs)
{
    switch ((*entry)->rule) {
    case RUN_WITHOUT_IBS:
        return !has_ibs;
    case RUN_IF_PREVIOUS_UNSUPPORTED:
        return entry[-1]->active && entry[-1]->sampler.health.state == HEALTH_UNSUPPORTED;
    case RUN_ALWAYS:
        break;
    }
    return true;
}

static bool has_stand_in(const struct collector_set *set, size_t index)
{
    const struct collector_set_entry *next =
        index + 1 < set->count ? set->entries[index + 1] : NULL;

    return next && next->rule == RUN_IF_PREVIOUS_UNSUPPORTED && next->active;
}

/* The first trouble speaks for the collector, which is partial if anything still measures. */
static struct collector_status sum_up(const struct collector_set *set, enum collector collector)
{
    struct collector_status status = {"none", {HEALTH_OFF, "disabled", "", ""}};
    bool any_up = false;

    for (size_t i = 0; i < set->count; i++) {
        const struct collector_set_entry *entry = set->entries[i];
        const struct health *health = &entry->sampler.health;

        if (entry->collector != collector || has_stand_in(set, i))
            continue;
        if (!entry->active && status.health.state == HEALTH_OFF)
            status.health = health_make(HEALTH_OFF, "not_needed", "", "IBS runs in its place");
        if (!entry->active)
            continue;
        any_up |= health_is_up(health);
        if (status.health.state == HEALTH_OFF || status.health.state == HEALTH_RUNNING)
            status = (struct collector_status){entry->sampler.backend->name, *health};
    }
    if (any_up && status.health.state != HEALTH_RUNNING)
        status.health.state = HEALTH_PARTIAL;
    return status;
}

/* The Toolkit's module silences perf's IBS merely by being loaded, which it may be at any time. */
static void follow_module(struct collector_set_entry *entry, bool has_devices, struct instant now)
{
    const struct backend *backend = has_devices ? &entry->driver.base : &entry->perf.base;

    if (entry->sampler.backend == backend || (!has_devices && entry->sampler.cpus.attached &&
                                              entry->sampler.backend == &entry->driver.base))
        return;
    sampler_detach(&entry->sampler, now.monotonic_ns);
    sampler_init(&entry->sampler, backend, entry->sampler.owner);
}

void collector_set_detach(struct collector_set *set, struct instant now)
{
    for (size_t i = 0; i < set->count; i++)
        sampler_detach(&set->entries[i]->sampler, now.monotonic_ns);
    counters_detach(&set->counters, now.monotonic_ns);
    counters_detach(&set->uncore, now.monotonic_ns);
}

/* Like IBS, the load-latency facility serves one event at a time. */
static bool is_exclusive(const struct collector_set_entry *entry)
{
    return entry->collector == COLLECTOR_IBS || entry->perf.decoder.payload == PAYLOAD_DATA_SOURCE;
}

static const struct health *in_force(const struct health *pause)
{
    return pause->state == HEALTH_PAUSED ? pause : NULL;
}

/* NULL if it may run. */
static const struct health *pause_of(const struct collector_set *set,
                                     const struct collector_set_entry *entry)
{
    if (in_force(&set->all_pause))
        return &set->all_pause;
    if (is_exclusive(entry) && in_force(&set->ibs_pause))
        return &set->ibs_pause;
    return entry->is_on_core ? in_force(&set->core_pause) : NULL;
}

static void sweep_entry(const struct collector_set *set, struct collector_set_entry *entry,
                        struct sweep sweep)
{
    struct sampler *sampler = &entry->sampler;
    const struct health *pause = pause_of(set, entry);
    bool can_open = sampler->backend->obstacle.state == HEALTH_RUNNING;
    /* Judged at each sweep, since the sysctls may be set at any time. */
    struct health hazard =
        can_open && entry->collector == COLLECTOR_IBS && set->config->backend == BACKEND_AUTO
            ? ibs_nmi_obstacle(set->platform)
            : HEALTH_OK;

    /* A CPU that is busy with a guest is then rightly silent. */
    if (entry->is_on_core && set->excludes_guests)
        sweep.busy = NULL;
    if (!entry->active)
        sampler_detach(sampler, sweep.now_ns);
    else if (hazard.state != HEALTH_RUNNING)
        sampler_pause(sampler, &sweep, &hazard);
    else if (!pause || !can_open)
        sampler_sweep(sampler, &sweep);
    else if (sampler_can_lend(sampler))
        sampler_pause(sampler, &sweep, pause);
}

static struct collector_status sweep_counters(const struct collector_set *set,
                                              struct counters *counters,
                                              const struct topology *topology,
                                              const struct sweep *sweep)
{
    counters_sweep(counters, sweep, topology, in_force(&set->all_pause),
                   in_force(&set->core_pause));
    return (struct collector_status){counters->health.state == HEALTH_OFF ? "none" : "perf",
                                     counters->health};
}

static void note_guests_excluded(struct health *health)
{
    if (health->state == HEALTH_RUNNING)
        *health = health_make(HEALTH_RUNNING, "guests_excluded",
                              "count inside the guests, or load KVM without enable_mediated_pmu",
                              "hardware events leave out guests, to which KVM hands the counters");
}

/* Isolated CPUs are left alone unless they are sampled anyway. */
static void sweep_execs(struct sampler *execs, const struct topology *topology,
                        const struct sweep *sweep)
{
    struct cpuset cpus = topology->online, quiet = topology->isolated;

    cpuset_subtract(&quiet, sweep->wanted);
    cpuset_subtract(&cpus, &quiet);
    sampler_sweep(execs, &(struct sweep){sweep->now_ns, &cpus, sweep->online_count, NULL});
}

/* True, with the counters emptied, unless they have all their events already. */
static bool start_over(struct counters *counters, struct instant now)
{
    if (counters->counted_count && !counters->is_out_of_memory)
        return false;
    counters_free(counters, now.monotonic_ns);
    counters_init(counters, counters->platform);
    return true;
}

static void choose_counters(struct collector_set *set, struct instant now)
{
    const struct event_choice *choice = &set->config->counters;

    if ((choice->automatic || choice->listed.count) && start_over(&set->counters, now))
        counters_choose(&set->counters, choice->automatic ? NULL : choice->listed.items,
                        choice->listed.count);
    if (set->config->uncore == UNCORE_AUTO && set->sweeps % SWEEPS_PER_UNCORE_SEARCH == 0 &&
        start_over(&set->uncore, now))
        uncore_choose(&set->uncore);
}

void collector_set_sweep(struct collector_set *set, const struct topology *topology,
                         struct instant now, struct status *status)
{
    struct cpuset wanted;
    struct sweep sweep = {now.monotonic_ns, &wanted, cpuset_count(&topology->online), NULL};
    bool has_devices =
        ibs_driver_has_devices(&set->platform->roots, cpuset_next(&topology->online, 0));
    bool excludes_guests = perf_guests_own_counters(set->platform->roots.sysfs);
    bool has_ibs = false, holds_exclusive = false, samples_on_core = false;

    /* After a suspend, even the boot CPU's events may look alive and deliver nothing. */
    if (now.suspended_ns - set->suspended_ns >= LEAST_SUSPEND_NS ||
        excludes_guests != set->excludes_guests)
        collector_set_detach(set, now);
    set->excludes_guests = excludes_guests;
    set->suspended_ns = now.suspended_ns;
    choose_counters(set, now);
    if (set->sweeps++ % SWEEPS_PER_BUSY_READ == 0) {
        cpu_busy_read(&set->busy, set->platform->roots.procfs, topology->cpu_end);
        sweep.busy = &set->busy;
    }
    choose_cpus(&wanted, &set->config->cpus, topology);

    for (size_t i = 0; i < set->count; i++) {
        struct collector_set_entry *entry = set->entries[i];

        if (entry->collector == COLLECTOR_IBS && set->config->backend == BACKEND_AUTO)
            follow_module(entry, has_devices, now);
        entry->active = should_run(&set->entries[i], has_ibs);
        sweep_entry(set, entry, sweep);
        samples_on_core |= entry->is_on_core && sampler_holds(&entry->sampler);
        holds_exclusive |= is_exclusive(entry) && sampler_holds(&entry->sampler);
        has_ibs |=
            entry->collector == COLLECTOR_IBS &&
            (entry->sampler.health.state == HEALTH_PAUSED || health_is_up(&entry->sampler.health));
    }
    if (set->execs && (holds_exclusive || samples_on_core || counters_hold_cores(&set->counters)))
        sweep_execs(set->execs, topology, &sweep);
    status->collectors[COLLECTOR_IBS] = sum_up(set, COLLECTOR_IBS);
    status->collectors[COLLECTOR_SAMPLERS] = sum_up(set, COLLECTOR_SAMPLERS);
    /* Last, so that the samplers have the first claim on descriptors. */
    status->collectors[COLLECTOR_UNCORE] = sweep_counters(set, &set->uncore, topology, &sweep);
    status->collectors[COLLECTOR_COUNTERS] = sweep_counters(set, &set->counters, topology, &sweep);
    if (excludes_guests && samples_on_core)
        note_guests_excluded(&status->collectors[COLLECTOR_SAMPLERS].health);
    if (excludes_guests && counters_hold_cores(&set->counters))
        note_guests_excluded(&status->collectors[COLLECTOR_COUNTERS].health);
}

void collector_set_report(struct collector_set *set, const struct reading_sink *sink)
{
    counters_report(&set->counters, sink);
    counters_report(&set->uncore, sink);
}
