#include "agent/daemon/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/log_queue.h"
#include "agent/base/signals.h"
#include "agent/base/systemd.h"
#include "agent/base/text.h"
#include "agent/collect/attribution/thread.h"
#include "agent/collect/replay/replay.h"
#include "agent/daemon/outputs.h"
#include "agent/daemon/reload.h"
#include "agent/daemon/setup.h"

struct agent {
    const struct daemon_options *options;
    int signals;
    int replay_fd; /* -1 unless it replays */
    struct setup setup;
    struct run_info run;
    struct current_config current_config;
    struct agent_counters counters;
    struct latest_findings findings;
    struct output_context context;
    struct storage_state storage_state;
    struct storage *storage;
    struct supervisor *supervisor; /* one of these two collects */
    struct replay *replay;
    struct outputs outputs;
    struct reloader reloader;
};

static int fail(const char *message, int err)
{
    log_at(LOG_ERROR, message, "cause", strerror(-err));
    return EXIT_FAILURE;
}

static int describe_run(struct agent *agent)
{
    struct run_info *run = &agent->run;
    uint64_t random[2];

    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return -errno;
    *run = (struct run_info){.host = {.is_known = true,
                                      .cpu = agent->setup.platform.cpu,
                                      .is_replay = agent->options->replay != NULL},
                             .start_wall_ns = clock_now().wall_ns};
    snprintf(run->id, sizeof(run->id), "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    text_copy_printable(run->host.name, sizeof(run->host.name), agent->setup.host.name);
    return 0;
}

static bool named_backend_failed(const struct agent *agent)
{
    const struct health *ibs = supervisor_failed_backend(agent->supervisor);

    if (!ibs)
        return false;
    log_at(LOG_ERROR,
           "the configured collectors.ibs.backend cannot start; with auto the agent "
           "would run without it",
           "cause", ibs->cause, "fix", ibs->fix);
    return true;
}

static bool start_collecting(struct agent *agent)
{
    const struct daemon_options *options = agent->options;
    const struct output_context *context = &agent->context;
    const struct collect_plan plan = {&agent->run,
                                      context->first_config,
                                      &agent->current_config,
                                      options->replay ? NULL : &agent->setup.platform.roots,
                                      &agent->setup.readers,
                                      context->publisher,
                                      context->minutes,
                                      agent->storage};

    if (plan.config->detail.enabled == DETAIL_SERVED && !auth_authenticates(context->auth, NULL))
        log_at(LOG_WARN,
               "attribution.detail.enabled is true, but no client can authenticate to see it",
               "fix", "require a password or a client certificate with --web.config.file");
    if (options->replay) {
        agent->replay =
            replay_start(options->replay, agent->replay_fd, options->replay_loop, &plan);
        return agent->replay != NULL;
    }

    int err = supervisor_start(&agent->supervisor, &plan, &agent->setup.platform);

    if (err)
        fail("cannot start collecting", err);
    return !err && !named_backend_failed(agent);
}

static int start(struct agent *agent)
{
    log_at(LOG_INFO, "starting", "version", IBS_VERSION, "host", agent->run.host.name, "run_id",
           agent->run.id);

    int status = outputs_prepare(&agent->outputs, &agent->context, agent->options->web_config_file);

    if (status != EXIT_SUCCESS)
        return status;

    int err = storage_start(&agent->storage,
                            &(struct storage_plan){&agent->storage_state, &agent->setup.writer,
                                                   agent->context.minutes, &agent->current_config});

    if (err)
        return fail("cannot start the storage", err);
    if (!start_collecting(agent))
        return EXIT_FAILURE;
    agent->reloader.publisher = agent->context.publisher;
    agent->reloader.supervisor = agent->supervisor;
    agent->reloader.collection =
        agent->replay ? replay_collection(agent->replay) : supervisor_collection(agent->supervisor);
    return outputs_start(&agent->outputs);
}

/* Returns false if the signal asks us to stop. */
static bool take_signal(struct agent *agent)
{
    struct signalfd_siginfo info;

    if (read(agent->signals, &info, sizeof(info)) != sizeof(info))
        return true;
    if (info.ssi_signo == SIGHUP) {
        agent->counters.reload_failed = !reload(&agent->reloader);
        return true;
    }
    log_at(LOG_INFO, "stopping", "signal", strsignal((int)info.ssi_signo));
    return false;
}

static void do_chores(struct agent *agent)
{
    auth_refresh(agent->context.auth);
    if (agent->replay)
        replay_post_status(agent->replay);
    if (file_watch_has_news(&agent->reloader.file))
        agent->counters.reload_failed = !reload(&agent->reloader);
    if (!agent_problem(&agent->context))
        systemd_notify("WATCHDOG=1");
}

static int serve(struct agent *agent)
{
    struct supervisor *supervisor = agent->supervisor;
    int64_t chores_due_ns = 0;

    agent->counters.main_thread_seen_ns = clock_now().monotonic_ns;
    systemd_notify("READY=1");
    for (;;) {
        struct pollfd waits[2 + SUPERVISOR_WAITS] = {
            {.fd = agent->signals, .events = POLLIN},
            {.fd = agent->setup.opener.socket, .events = POLLIN}};
        int64_t due_ns = supervisor ? supervisor_prepare_wait(supervisor, waits + 2, clock_now())
                                    : chores_due_ns;

        poll(waits, supervisor ? ARRAY_LENGTH(waits) : 1, clock_ms_until(due_ns));
        if (waits[0].revents && !take_signal(agent))
            return EXIT_SUCCESS;
        if (waits[1].revents) {
            log_at(LOG_ERROR, "the opener has died or hung, and no event can be opened without it");
            return EXIT_FAILURE;
        }

        struct instant now = clock_now();

        agent->counters.main_thread_seen_ns = now.monotonic_ns;
        if (supervisor)
            supervisor_work(supervisor, waits + 2, now);
        if (now.monotonic_ns >= chores_due_ns) {
            do_chores(agent);
            chores_due_ns = now.monotonic_ns + NS_PER_SECOND;
        }
    }
}

static int run(struct agent *agent)
{
    struct config_ref *first = config_ref_new(&agent->setup.config);
    struct output_context *context = &agent->context;

    if (!first)
        return fail("cannot start", -ENOMEM);
    current_config_publish(&agent->current_config, first);
    agent->storage_state.path = agent->setup.writer.socket >= 0 ? first->config.storage.path : NULL;
    *context = (struct output_context){
        .run = &agent->run,
        .first_config = &first->config,
        .current_config = &agent->current_config,
        .publisher = publisher_new((int64_t)first->config.history_ns, first->config.history_bytes),
        .minutes = attribution_new_minutes(&first->config, &agent->run.host),
        .storage = &agent->storage_state,
        .control_socket = agent->options->replay && !agent->options->config.control_socket
                              ? NULL
                              : first->config.control_socket,
        .counters = &agent->counters,
        .findings = &agent->findings,
    };

    int err = context->publisher && context->minutes ? describe_run(agent) : -ENOMEM;
    int status = err ? fail("cannot start", err) : start(agent);

    if (status == EXIT_SUCCESS)
        status = serve(agent);

    systemd_notify("STOPPING=1");
    supervisor_stop(agent->supervisor);
    replay_stop(agent->replay);
    if (context->publisher)
        publisher_end(context->publisher);
    storage_stop(agent->storage);
    outputs_stop(&agent->outputs);
    minutes_free(context->minutes);
    publisher_free(context->publisher);
    current_config_publish(&agent->current_config, NULL);
    config_ref_unref(first);
    return status;
}

int daemon_run(const struct daemon_options *options)
{
    const char *file = options->config.file;
    struct agent agent = {
        .options = options,
        .replay_fd =
            options->replay ? open(options->replay, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1,
        .current_config.lock = PTHREAD_MUTEX_INITIALIZER,
        .findings.lock = PTHREAD_MUTEX_INITIALIZER,
        .reloader = {&options->config, &agent.setup.host, .current_config = &agent.current_config}};

    if (options->replay && agent.replay_fd < 0) {
        log_at(LOG_ERROR, "cannot replay", "file", options->replay, "cause", strerror(errno));
        return EXIT_FAILURE;
    }
    if (file && strcmp(file, "-") != 0)
        file_watch_init(&agent.reloader.file, file);

    int status =
        setup_begin(&agent.setup, &options->config, options->replay ? SETUP_REPLAY : SETUP_AGENT);

    if (status == EXIT_SUCCESS) {
        agent.signals = signals_take(true);

        int err = agent.signals < 0 ? -errno : log_queue_start();

        status = err ? fail("cannot start", err) : run(&agent);
        close(agent.signals);
    }
    setup_end(&agent.setup);
    if (agent.replay_fd >= 0)
        close(agent.replay_fd);
    log_queue_flush();
    return status;
}
