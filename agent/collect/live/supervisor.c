#include "agent/collect/live/supervisor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/log.h"
#include "agent/collect/attribution/thread.h"
#include "agent/collect/live/leases.h"
#include "agent/collect/placement/thread.h"
#include "collectors/host/topology_scan.h"
#include "collectors/ibs/hazards.h"
#include "collectors/profilers/profilers.h"

#define SWEEP_NS NS_PER_SECOND
/* Every fork and exit makes a record, and must not cost us a wake-up each. */
#define EXEC_READ_PAUSE_NS (50 * NS_PER_MS)

struct supervisor {
    const struct platform *platform;
    const struct config *config;
    struct topology *topology;
    struct collector_set *set;
    struct collection *collection;
    struct aggregator *aggregator; /* the collection's */
    struct attribution *attribution;
    struct placement_thread *placement;
    const struct symbol_readers *readers; /* NULL without detail */
    const struct storage *storage;
    struct status status;
    int64_t counted_ns; /* when the collectors were last read */
    bool was_lent;      /* since then, so that the counts cover none of that time */
    int64_t sweep_due_ns;
    bool has_explained_nmis;

    struct pauses pauses;
    struct profilers profilers;
    struct health execs_health; /* as last logged */
    int64_t deaf_until_ns;      /* to exec records */
    struct leases leases;
};

static const struct health *ibs_health(const struct supervisor *supervisor)
{
    return &status_find(&supervisor->status, "ibs")->health;
}

/* After a failure the last good topology stays in force. */
static int refresh_topology(struct supervisor *supervisor)
{
    struct topology *next = NULL;
    int err = topology_scan(&next, &supervisor->platform->roots, &supervisor->platform->cpu,
                            supervisor->topology);

    if (!err)
        err = aggregator_set_topology(supervisor->aggregator, next);
    topology_unref(err ? next : supervisor->topology);
    if (!err)
        supervisor->topology = next;
    return err;
}

static void log_status(const struct status_entry *status)
{
    const struct health *health = &status->health;
    bool is_well = health->state == HEALTH_RUNNING || health->state == HEALTH_OFF;

    log_at(is_well ? LOG_INFO : LOG_WARN, "collector state", "collector", status->name, "backend",
           status->backend, "state", health_state_name(health->state), "reason", health->reason,
           "cause", health->cause, "fix", health->fix);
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
        !health_is_up(ibs_health(supervisor)))
        return;
    supervisor->has_explained_nmis = true;
    log_at(LOG_INFO, "the kernel may log \"NMI received for unknown reason\" while IBS runs",
           "cause",
           "erratum 1215 of Zen 1 and 2: a sample that is due as the core falls asleep. It costs "
           "that sample, and is no hardware fault");
}

static void hand_over_sweep(struct supervisor *supervisor, struct instant now)
{
    int64_t elapsed_ns = supervisor->counted_ns && !supervisor->was_lent
                             ? now.monotonic_ns - supervisor->counted_ns
                             : 0;

    aggregator_take_sweep(supervisor->aggregator, supervisor->set, (uint64_t)elapsed_ns,
                          supervisor->profilers.records_lost);
    supervisor->counted_ns = now.monotonic_ns;
    supervisor->was_lent = supervisor->pauses.all.state == HEALTH_PAUSED;
    supervisor->profilers.records_lost = 0;
}

static struct collector_status symbols_status(const struct supervisor *supervisor,
                                              struct instant now)
{
    if (!supervisor->readers)
        return (struct collector_status){
            "none", health_make(HEALTH_OFF, "disabled", "", "attribution.detail.enabled is off")};
    return (struct collector_status){"procfs",
                                     symbol_readers_health(supervisor->readers, now.monotonic_ns)};
}

static void sweep(struct supervisor *supervisor, struct instant now)
{
    struct health topology =
        topology_scan_health(&supervisor->platform->roots, refresh_topology(supervisor));
    struct sampler *execs =
        supervisor->config->collectors.yield_to.count ? &supervisor->profilers.execs : NULL;
    struct status status = {0};

    collector_set_sweep(supervisor->set, supervisor->topology, &supervisor->pauses, execs, now,
                        &status);
    status_add(&status, "topology", (struct collector_status){"sysfs", topology});
    status_add(
        &status, "placement",
        placement_thread_status(supervisor->placement, supervisor->config, now.monotonic_ns));
    status_add(&status, "symbols", symbols_status(supervisor, now));
    status_add(&status, "storage", storage_status(supervisor->storage, now.monotonic_ns));
    hand_over_sweep(supervisor, now);
    aggregator_set_status(supervisor->aggregator, &status);

    for (size_t i = 0; i < status.count; i++)
        if (status_entry_is_new(&status.entries[i], &supervisor->status))
            log_status(&status.entries[i]);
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
    struct pauses *pauses = &supervisor->pauses;
    bool is_lent = leases_refresh(&supervisor->leases, now_ns);

    if (supervisor->leases.was_resumed)
        profilers_lose_patience(&supervisor->profilers);
    supervisor->leases.was_resumed = false;

    struct claims claims = profilers_refresh(&supervisor->profilers, now_ns);
    bool is_change = set_pause(
        &pauses->all, is_lent ? health_make(HEALTH_PAUSED, "lease", "`ibs_exporter resume` ends it",
                                            "`ibs_exporter pause` has borrowed the hardware")
                              : HEALTH_OK);

    is_change |= set_pause(&pauses->exclusive, yielding_to(claims.on_sampler));
    is_change |= set_pause(&pauses->core, yielding_to(claims.on_counters));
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

static void work_with(struct supervisor *supervisor, const struct config *config)
{
    const struct string_list *programs = &config->collectors.yield_to;

    supervisor->config = config;
    profilers_set_programs(&supervisor->profilers, programs->items, programs->count);
    supervisor->sweep_due_ns = 0;
    supervisor_work(supervisor, (struct pollfd[SUPERVISOR_WAITS]){0}, clock_now());
}

const struct health *supervisor_failed_backend(const struct supervisor *supervisor)
{
    const struct health *ibs = ibs_health(supervisor);

    return supervisor->config->collectors.backend == BACKEND_AUTO || ibs->state == HEALTH_OFF ||
                   ibs->state == HEALTH_PAUSED || health_is_up(ibs)
               ? NULL
               : ibs;
}

static bool switch_to(struct supervisor *supervisor, const struct config *config)
{
    struct reading_sink sink = aggregator_reading_sink(supervisor->aggregator);

    if (!collector_set_reconfigure(supervisor->set, config, clock_now(), &sink))
        return false;
    work_with(supervisor, config);
    return true;
}

bool supervisor_reconfigure(struct supervisor *supervisor, const struct config *config,
                            struct buffer *problem)
{
    const struct config *before = supervisor->config;
    bool was_failing = supervisor_failed_backend(supervisor) &&
                       before->collectors.backend == config->collectors.backend;

    if (config->collectors.backend != before->collectors.backend &&
        config->collectors.backend != BACKEND_AUTO && config->collectors.backend != BACKEND_OFF &&
        (supervisor->pauses.all.state == HEALTH_PAUSED ||
         supervisor->pauses.exclusive.state == HEALTH_PAUSED)) {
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

int supervisor_start(struct supervisor **out, const struct collect_plan *plan,
                     const struct platform *platform)
{
    const struct config *config = plan->config;
    struct supervisor *supervisor = *out = malloc(sizeof(*supervisor));

    if (!supervisor)
        return -ENOMEM;
    *supervisor = (struct supervisor){.platform = platform,
                                      .topology = topology_new(NULL),
                                      .readers = config->detail.enabled ? plan->readers : NULL,
                                      .storage = plan->storage};

    int err = leases_open(&supervisor->leases, config->control_socket);

    if (err)
        log_at(LOG_WARN, "no control socket, so `pause` will not work", "path",
               config->control_socket, "cause", strerror(-err), "fix",
               "set --control.socket to a free path that the agent's user may write");
    err = supervisor->topology ? profilers_init(&supervisor->profilers, platform) : -ENOMEM;
    if (!err)
        err = collection_start(&supervisor->collection, plan->run, plan->publisher,
                               (int64_t)config->window_ns, supervisor->topology);
    if (!err)
        err = attribution_start(&supervisor->attribution, plan, supervisor->collection);
    if (err)
        return err;
    supervisor->aggregator = collection_aggregator(supervisor->collection);
    err = placement_thread_start(&supervisor->placement, plan, supervisor->aggregator);
    if (err)
        return err;
    supervisor->set = collector_set_new(
        config, platform, collection_reader_owner(supervisor->collection), clock_now());
    if (!supervisor->set)
        return -ENOMEM;
    work_with(supervisor, config);
    return 0;
}

struct collection *supervisor_collection(const struct supervisor *supervisor)
{
    return supervisor->collection;
}

void supervisor_stop(struct supervisor *supervisor)
{
    if (!supervisor)
        return;
    leases_close(&supervisor->leases);
    profilers_free(&supervisor->profilers);
    if (supervisor->set) {
        collector_set_detach(supervisor->set, clock_now());
        hand_over_sweep(supervisor, clock_now());
    }
    collector_set_free(supervisor->set, clock_now());
    placement_thread_stop(supervisor->placement);
    attribution_stop(supervisor->attribution);
    collection_stop(supervisor->collection);
    topology_unref(supervisor->topology);
    free(supervisor);
}
