#include "agent/collect/supervisor.h"

#include <errno.h>
#include <string.h>

#include "agent/base/log.h"
#include "collectors/host/topology_scan.h"
#include "collectors/ibs/hazards.h"

#define SWEEP_NS NS_PER_SECOND
/* Every fork and exit makes a record, and must not cost us a wake-up each. */
#define EXEC_READ_PAUSE_NS (50 * NS_PER_MS)

struct collector_status live_topology_status(const struct platform *platform, int err)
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
static int refresh_topology(struct live *live)
{
    struct topology *next = NULL;
    int err = topology_scan(&next, live->platform, live->topology);

    if (!err) {
        err = ledger_set_topology(loop_lock(live->loop), next);
        loop_unlock(live->loop);
    }
    topology_unref(err ? next : live->topology);
    if (!err)
        live->topology = next;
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

static void log_execs(struct live *live)
{
    const struct health *health = &live->profilers.execs.health;

    if (health->state != live->execs_health.state && health->state != HEALTH_RUNNING)
        log_at(LOG_WARN, "profilers may go unnoticed; run them under `ibs_exporter pause --`",
               "cause", health->cause, "fix", health->fix);
    live->execs_health = *health;
}

static void explain_stray_nmis(struct live *live)
{
    if (live->has_explained_nmis || !ibs_has_stray_nmis(&live->platform->cpu) ||
        !health_is_up(&live->status.collectors[COLLECTOR_IBS].health))
        return;
    live->has_explained_nmis = true;
    log_at(LOG_INFO, "the kernel may log \"NMI received for unknown reason\" while IBS runs",
           "cause",
           "erratum 1215 of Zen 1 and 2: a sample that is due as the core falls asleep. It costs "
           "that sample, and is no hardware fault");
}

static void post_counts(struct live *live, struct instant now)
{
    struct ledger *ledger = loop_lock(live->loop);
    struct meters *meters = &ledger->meters;
    struct meter_sink sink = meters_sink(meters);

    meters->counted_ns += live->counted_ns ? (uint64_t)(now.monotonic_ns - live->counted_ns) : 0;
    live->counted_ns = now.monotonic_ns;
    meters_forget_levels(meters);
    roster_report(&live->roster, &sink);
    ledger->sideband_dropped += live->profilers.records_lost;
    live->profilers.records_lost = 0;
    loop_unlock(live->loop);
}

/* A sampler that has never had a tap has no account. One that a reload has dropped wants no CPU. */
static void post_cpus(struct live *live)
{
    struct ledger *ledger = loop_lock(live->loop);

    for (size_t i = 0; i < ledger->account_count; i++)
        ledger->accounts[i]->cpus = (struct sampler_cpus){0};
    for (size_t i = 0; i < live->roster.count; i++) {
        const struct sampler *sampler = &live->roster.entries[i]->sampler;
        struct account *account = ledger_find(ledger, sampler->source->info.name);

        if (account)
            account->cpus = sampler->cpus;
    }
    loop_unlock(live->loop);
}

static struct collector_status symbols_status(const struct live *live, struct instant now)
{
    if (!live->code_opener)
        return (struct collector_status){
            "none", health_make(HEALTH_OFF, "disabled", "", "attribution.detail.enabled is off")};
    return (struct collector_status){"procfs",
                                     code_opener_health(live->code_opener, now.monotonic_ns)};
}

static void sweep(struct live *live, struct instant now)
{
    struct status status = {0};

    status.collectors[COLLECTOR_TOPOLOGY] =
        live_topology_status(live->platform, refresh_topology(live));
    status.collectors[COLLECTOR_SYMBOLS] = symbols_status(live, now);
    roster_sweep(&live->roster, live->topology, now, &status);
    post_counts(live, now);
    post_cpus(live);
    loop_set_status(live->loop, &status);

    for (unsigned i = 0; i < COLLECTOR_COUNT; i++)
        if (collector_status_differs(&live->status.collectors[i], &status.collectors[i]))
            log_status(i, &status.collectors[i]);
    live->status = status;
    live->sweep_due_ns = now.monotonic_ns + SWEEP_NS;
    log_execs(live);
    explain_stray_nmis(live);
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
static bool decide_pauses(struct live *live, int64_t now_ns)
{
    struct roster *roster = &live->roster;
    bool is_lent = leases_refresh(&live->leases, now_ns);

    if (live->leases.was_resumed)
        profilers_lose_patience(&live->profilers);
    live->leases.was_resumed = false;

    struct claims claims = profilers_refresh(&live->profilers, now_ns);
    bool is_change =
        set_pause(&roster->all_pause,
                  is_lent ? health_make(HEALTH_PAUSED, "lease", "`ibs_exporter resume` ends it",
                                        "`ibs_exporter pause` has borrowed the hardware")
                          : HEALTH_OK);

    is_change |= set_pause(&roster->ibs_pause, yielding_to(claims.on_sampler));
    is_change |= set_pause(&roster->core_pause, yielding_to(claims.on_counters));
    return is_change;
}

int64_t live_prepare_wait(const struct live *live, struct pollfd waits[LIVE_WAITS],
                          struct instant now)
{
    bool is_deaf = now.monotonic_ns < live->deaf_until_ns;

    waits[0] = (struct pollfd){.fd = live->leases.fd, .events = POLLIN};
    waits[1] = (struct pollfd){.fd = is_deaf ? -1 : live->profilers.fd, .events = POLLIN};
    return is_deaf && live->deaf_until_ns < live->sweep_due_ns ? live->deaf_until_ns
                                                               : live->sweep_due_ns;
}

void live_work(struct live *live, const struct pollfd waits[LIVE_WAITS], struct instant now)
{
    if (decide_pauses(live, now.monotonic_ns) || now.monotonic_ns >= live->sweep_due_ns)
        sweep(live, now);
    if (waits[1].revents || live->profilers.is_unsettled)
        live->deaf_until_ns = now.monotonic_ns + EXEC_READ_PAUSE_NS;
    leases_answer(&live->leases);
}

static void yield_to(struct live *live, const struct string_list *programs)
{
    profilers_set_programs(&live->profilers, programs->items, programs->count);
    live->roster.execs = programs->count ? &live->profilers.execs : NULL;
}

const struct health *live_failed_backend(const struct live *live)
{
    const struct health *ibs = &live->status.collectors[COLLECTOR_IBS].health;

    return live->roster.config->backend == BACKEND_AUTO || ibs->state == HEALTH_OFF ||
                   ibs->state == HEALTH_PAUSED || health_is_up(ibs)
               ? NULL
               : ibs;
}

static void take_last_reading(void *loop, const struct meter_key *key,
                              const struct meter_reading *reading)
{
    meters_add(&loop_lock(loop)->meters, key, reading);
    loop_unlock(loop);
}

static bool switch_to(struct live *live, const struct config *config)
{
    if (roster_reconfigure(&live->roster, config, clock_now(),
                           &(struct meter_sink){take_last_reading, live->loop}))
        return false;
    yield_to(live, &config->yield_to);
    live->sweep_due_ns = 0;
    live_work(live, (struct pollfd[LIVE_WAITS]){0}, clock_now());
    return true;
}

bool live_reconfigure(struct live *live, const struct config *config, struct buffer *problem)
{
    const struct config *before = live->roster.config;
    bool was_failing = live_failed_backend(live) && before->backend == config->backend;

    if (config->backend != before->backend && config->backend != BACKEND_AUTO &&
        config->backend != BACKEND_OFF &&
        (live->roster.all_pause.state == HEALTH_PAUSED ||
         live->roster.ibs_pause.state == HEALTH_PAUSED)) {
        buffer_add_text(
            problem,
            "collectors.ibs.backend cannot be tried during a pause; reload again after it");
        return false;
    }
    if (!switch_to(live, config))
        return false;

    const struct health *failure = was_failing ? NULL : live_failed_backend(live);

    if (failure)
        buffer_printf(problem, "collectors.ibs.backend cannot start: %s; %s", failure->cause,
                      failure->fix);
    /* With no memory to go back, the new one is what runs. */
    return !failure || !switch_to(live, before);
}

int live_start(struct live *live, const struct attribution_plan *plan,
               const struct platform *platform, struct board *board)
{
    const struct config *config = plan->config;

    *live = (struct live){.platform = platform,
                          .topology = topology_new(NULL),
                          .code_opener = config->detail.enabled ? plan->code_opener : NULL};

    int err = leases_open(&live->leases, config->control_socket);

    if (err)
        log_at(LOG_WARN, "no control socket, so `pause` will not work", "path",
               config->control_socket, "cause", strerror(-err), "fix",
               "set --control.socket to a free path that the agent's user may write");
    err = live->topology ? profilers_init(&live->profilers, platform) : -ENOMEM;
    if (!err)
        err = loop_start(&live->loop, board, (int64_t)config->window_ns, live->topology);
    if (!err)
        err = attribution_start(&live->attribution, plan, live->loop, board);
    if (!err)
        err = roster_init(&live->roster, config, platform, loop_tap_host(live->loop));
    if (err)
        return err;
    yield_to(live, &config->yield_to);
    live_work(live, (struct pollfd[LIVE_WAITS]){0}, clock_now());
    return 0;
}

void live_stop(struct live *live)
{
    if (!live->platform)
        return;
    leases_close(&live->leases);
    profilers_free(&live->profilers);
    roster_detach(&live->roster, clock_now());
    if (live->loop)
        post_counts(live, clock_now());
    roster_free(&live->roster, clock_now());
    attribution_stop(live->attribution);
    loop_stop(live->loop);
    topology_unref(live->topology);
    *live = (struct live){0};
}
