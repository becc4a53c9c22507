#include "agent/collect/live/supervisor.h"

#include <errno.h>
#include <string.h>

#include "agent/base/log.h"
#include "collectors/host/topology_scan.h"
#include "collectors/ibs/hazards.h"

#define SWEEP_NS NS_PER_SECOND
/* Every fork and exit makes a record, and must not cost us a wake-up each. */
#define EXEC_READ_PAUSE_NS (50 * NS_PER_MS)

struct collector_status topology_status(const struct platform *platform, int err)
{
    if (!err)
        return (struct collector_status){"sysfs", HEALTH_OK};
    return (struct collector_status){
        "sysfs",
        health_make(HEALTH_FAILED, "unreadable", "mount sysfs, or point --path.sysfs at it",
                    "cannot read the CPUs and nodes under %s/devices/system: %s",
                    platform->roots.sysfs, strerror(-err)),
    };
}

/* After a failure the last good topology stays in force. */
static int refresh_topology(struct supervisor *supervisor)
{
    struct topology *next = NULL;
    int err = topology_scan(&next, supervisor->platform, supervisor->topology);

    if (!err) {
        err = aggregator_set_topology(loop_lock(supervisor->collection), next);
        loop_unlock(supervisor->collection);
    }
    topology_unref(err ? next : supervisor->topology);
    if (!err)
        supervisor->topology = next;
    return err;
}

static void log_status(enum collector collector, const struct collector_status *status)
{
    const struct health *health = &status->health;
    bool is_well = health->state == HEALTH_RUNNING || health->state == HEALTH_OFF;

    log_at(is_well ? LOG_INFO : LOG_WARN, "collector state", "collector", collector_name(collector),
           "backend", status->backend, "state", health_state_name(health->state), "reason",
           health->reason, "cause", health->cause, "fix", health->fix);
}

static void log_execs(struct supervisor *supervisor)
{
    const struct health *health = &supervisor->profilers.execs.health;

    if (health->state != supervisor->execs_health.state && health->state != HEALTH_RUNNING)
        log_at(LOG_WARN, "profilers may go unnoticed; run them under `ibs_exporter pause --`",
               "cause", health->cause, "fix", health->fix);
    supervisor->execs_health = *health;
}

static void explain_stray_nmis(struct supervisor *supervisor)
{
    if (supervisor->has_explained_nmis || !ibs_has_stray_nmis(&supervisor->platform->cpu) ||
        !health_is_up(&supervisor->status.collectors[COLLECTOR_IBS].health))
        return;
    supervisor->has_explained_nmis = true;
    log_at(LOG_INFO, "the kernel may log \"NMI received for unknown reason\" while IBS runs",
           "cause",
           "erratum 1215 of Zen 1 and 2: a sample that is due as the core falls asleep. It costs "
           "that sample, and is no hardware fault");
}

static void post_counts(struct supervisor *supervisor, struct instant now)
{
    struct aggregator *aggregator = loop_lock(supervisor->collection);
    struct readings *readings = &aggregator->readings;
    struct reading_sink sink = readings_sink(readings);

    readings->counted_ns +=
        supervisor->counted_ns ? (uint64_t)(now.monotonic_ns - supervisor->counted_ns) : 0;
    supervisor->counted_ns = now.monotonic_ns;
    readings_forget_levels(readings);
    collector_set_report(&supervisor->collector_set, &sink);
    aggregator->sideband_dropped += supervisor->profilers.records_lost;
    supervisor->profilers.records_lost = 0;
    loop_unlock(supervisor->collection);
}

/* A sampler that has never had a reader has no account. One that a reload has dropped wants no CPU.
 */
static void post_cpus(struct supervisor *supervisor)
{
    struct aggregator *aggregator = loop_lock(supervisor->collection);

    for (size_t i = 0; i < aggregator->account_count; i++)
        aggregator->accounts[i]->cpus = (struct sampler_cpus){0};
    for (size_t i = 0; i < supervisor->collector_set.count; i++) {
        const struct sampler *sampler = &supervisor->collector_set.entries[i]->sampler;
        struct account *account = aggregator_find(aggregator, sampler->backend->info.name);

        if (account)
            account->cpus = sampler->cpus;
    }
    loop_unlock(supervisor->collection);
}

static struct collector_status symbols_status(const struct supervisor *supervisor,
                                              struct instant now)
{
    if (!supervisor->code_opener)
        return (struct collector_status){
            "none", health_make(HEALTH_OFF, "disabled", "", "attribution.detail.enabled is off")};
    return (struct collector_status){"procfs",
                                     code_opener_health(supervisor->code_opener, now.monotonic_ns)};
}

static void sweep(struct supervisor *supervisor, struct instant now)
{
    struct status status = {0};

    status.collectors[COLLECTOR_TOPOLOGY] =
        topology_status(supervisor->platform, refresh_topology(supervisor));
    status.collectors[COLLECTOR_SYMBOLS] = symbols_status(supervisor, now);
    collector_set_sweep(&supervisor->collector_set, supervisor->topology, now, &status);
    post_counts(supervisor, now);
    post_cpus(supervisor);
    collection_set_status(supervisor->collection, &status);

    for (unsigned i = 0; i < COLLECTOR_COUNT; i++)
        if (collector_status_differs(&supervisor->status.collectors[i], &status.collectors[i]))
            log_status(i, &status.collectors[i]);
    supervisor->status = status;
    supervisor->sweep_due_ns = now.monotonic_ns + SWEEP_NS;
    log_execs(supervisor);
    explain_stray_nmis(supervisor);
}

static struct health yielding_to(const struct candidate *profiler)
{
    if (!profiler)
        return HEALTH_OK;
    return health_make(HEALTH_PAUSED, "yield", "it ends with that program, or after 15 minutes",
                       "%s (pid %d) is profiling", profiler->program, profiler->pid);
}

/* True if that pauses or resumes it. */
static bool set_pause(struct health *pause, struct health next)
{
    bool is_change = pause->state != next.state;

    *pause = next;
    return is_change;
}

/* Returns true if that has changed what is paused. */
static bool decide_pauses(struct supervisor *supervisor, int64_t now_ns)
{
    struct collector_set *collector_set = &supervisor->collector_set;
    bool is_lent = leases_refresh(&supervisor->leases, now_ns);

    if (supervisor->leases.was_resumed)
        profilers_lose_patience(&supervisor->profilers);
    supervisor->leases.was_resumed = false;

    struct claims claims = profilers_refresh(&supervisor->profilers, now_ns);
    bool is_change =
        set_pause(&collector_set->all_pause,
                  is_lent ? health_make(HEALTH_PAUSED, "lease", "`ibs_exporter resume` ends it",
                                        "`ibs_exporter pause` has borrowed the hardware")
                          : HEALTH_OK);

    is_change |= set_pause(&collector_set->ibs_pause, yielding_to(claims.on_sampler));
    is_change |= set_pause(&collector_set->core_pause, yielding_to(claims.on_counters));
    return is_change;
}

int64_t supervisor_prepare_wait(const struct supervisor *supervisor,
                                struct pollfd waits[SUPERVISOR_WAITS], struct instant now)
{
    bool is_deaf = now.monotonic_ns < supervisor->deaf_until_ns;

    waits[0] = (struct pollfd){.fd = supervisor->leases.fd, .events = POLLIN};
    waits[1] = (struct pollfd){.fd = is_deaf ? -1 : supervisor->profilers.fd, .events = POLLIN};
    return is_deaf && supervisor->deaf_until_ns < supervisor->sweep_due_ns
               ? supervisor->deaf_until_ns
               : supervisor->sweep_due_ns;
}

void supervisor_work(struct supervisor *supervisor, const struct pollfd waits[SUPERVISOR_WAITS],
                     struct instant now)
{
    if (decide_pauses(supervisor, now.monotonic_ns) || now.monotonic_ns >= supervisor->sweep_due_ns)
        sweep(supervisor, now);
    if (waits[1].revents || supervisor->profilers.is_unsettled)
        supervisor->deaf_until_ns = now.monotonic_ns + EXEC_READ_PAUSE_NS;
    leases_answer(&supervisor->leases);
}

static void yield_to(struct supervisor *supervisor, const struct string_list *programs)
{
    profilers_set_programs(&supervisor->profilers, programs->items, programs->count);
    supervisor->collector_set.execs = programs->count ? &supervisor->profilers.execs : NULL;
}

const struct health *supervisor_failed_backend(const struct supervisor *supervisor)
{
    const struct health *ibs = &supervisor->status.collectors[COLLECTOR_IBS].health;

    return supervisor->collector_set.config->backend == BACKEND_AUTO || ibs->state == HEALTH_OFF ||
                   ibs->state == HEALTH_PAUSED || health_is_up(ibs)
               ? NULL
               : ibs;
}

static void take_last_reading(void *collection, const struct reading_key *key,
                              const struct reading_value *reading)
{
    readings_add(&loop_lock(collection)->readings, key, reading);
    loop_unlock(collection);
}

static bool switch_to(struct supervisor *supervisor, const struct config *config)
{
    if (collector_set_reconfigure(
            &supervisor->collector_set, config, clock_now(),
            &(struct reading_sink){take_last_reading, supervisor->collection}))
        return false;
    yield_to(supervisor, &config->yield_to);
    supervisor->sweep_due_ns = 0;
    supervisor_work(supervisor, (struct pollfd[SUPERVISOR_WAITS]){0}, clock_now());
    return true;
}

bool supervisor_reconfigure(struct supervisor *supervisor, const struct config *config,
                            struct buffer *problem)
{
    const struct config *before = supervisor->collector_set.config;
    bool was_failing = supervisor_failed_backend(supervisor) && before->backend == config->backend;

    if (config->backend != before->backend && config->backend != BACKEND_AUTO &&
        config->backend != BACKEND_OFF &&
        (supervisor->collector_set.all_pause.state == HEALTH_PAUSED ||
         supervisor->collector_set.ibs_pause.state == HEALTH_PAUSED)) {
        buffer_add_text(
            problem,
            "collectors.ibs.backend cannot be tried during a pause; reload again after it");
        return false;
    }
    if (!switch_to(supervisor, config))
        return false;

    const struct health *failure = was_failing ? NULL : supervisor_failed_backend(supervisor);

    if (failure)
        buffer_printf(problem, "collectors.ibs.backend cannot start: %s; %s", failure->cause,
                      failure->fix);
    /* With no memory to go back, the new one is what runs. */
    return !failure || !switch_to(supervisor, before);
}

int supervisor_start(struct supervisor *supervisor, const struct attribution_plan *plan,
                     const struct platform *platform, struct publisher *publisher)
{
    const struct config *config = plan->config;

    *supervisor =
        (struct supervisor){.platform = platform,
                            .topology = topology_new(NULL),
                            .code_opener = config->detail.enabled ? plan->code_opener : NULL};

    int err = leases_open(&supervisor->leases, config->control_socket);

    if (err)
        log_at(LOG_WARN, "no control socket, so `pause` will not work", "path",
               config->control_socket, "cause", strerror(-err), "fix",
               "set --control.socket to a free path that the agent's user may write");
    err = supervisor->topology ? profilers_init(&supervisor->profilers, platform) : -ENOMEM;
    if (!err)
        err = collection_start(&supervisor->collection, publisher, (int64_t)config->window_ns,
                               supervisor->topology);
    if (!err)
        err = attribution_start(&supervisor->attribution, plan, supervisor->collection, publisher);
    if (!err)
        err = collector_set_init(&supervisor->collector_set, config, platform,
                                 collection_reader_owner(supervisor->collection));
    if (err)
        return err;
    yield_to(supervisor, &config->yield_to);
    supervisor_work(supervisor, (struct pollfd[SUPERVISOR_WAITS]){0}, clock_now());
    return 0;
}

void supervisor_stop(struct supervisor *supervisor)
{
    if (!supervisor->platform)
        return;
    leases_close(&supervisor->leases);
    profilers_free(&supervisor->profilers);
    collector_set_detach(&supervisor->collector_set, clock_now());
    if (supervisor->collection)
        post_counts(supervisor, clock_now());
    collector_set_free(&supervisor->collector_set, clock_now());
    attribution_stop(supervisor->attribution);
    collection_stop(supervisor->collection);
    topology_unref(supervisor->topology);
    *supervisor = (struct supervisor){0};
}
