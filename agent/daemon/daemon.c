/* The agent itself: starts everything in order, runs the main thread, and stops in reverse. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/log_queue.h"
#include "agent/base/signals.h"
#include "agent/base/systemd.h"
#include "agent/base/text.h"
#include "agent/collect/live/supervisor.h"
#include "agent/collect/replay/replay.h"
#include "agent/daemon/outputs.h"
#include "agent/daemon/reload.h"
#include "agent/daemon/setup.h"

struct agent {
    const struct options *options;
    int signals;
    struct setup setup;
    struct buffer host_name;
    struct output_context output_context;
    struct supervisor supervisor;
    struct replay replay;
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
    struct output_context *output_context = &agent->output_context;
    uint64_t random[2];

    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return -errno;
    snprintf(output_context->publisher.run_id, sizeof(output_context->publisher.run_id),
             "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    text_add_printable(&agent->host_name, agent->setup.host.name);
    output_context->host_name = buffer_text(&agent->host_name);
    output_context->cpu = agent->setup.platform.cpu;
    output_context->is_replay = agent->options->replay != NULL;
    output_context->ranks = attribution_new_ranks(output_context->first_config);
    output_context->start_wall_ns = clock_now().wall_ns;
    return agent->host_name.failed ? -ENOMEM : 0;
}

static bool named_backend_failed(const struct agent *agent)
{
    const struct health *ibs = supervisor_failed_backend(&agent->supervisor);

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
    struct output_context *output_context = &agent->output_context;
    const struct config *config = output_context->first_config;
    struct attribution_plan plan = {config, &output_context->current_config,
                                    output_context->is_replay ? NULL : &agent->setup.platform.roots,
                                    &agent->setup.code_opener, output_context->ranks};

    if (config->detail.enabled && !auth_authenticates(output_context->auth, NULL))
        log_at(LOG_WARN, "attribution.detail is on, but only authenticated clients may see it",
               "fix", "require a password or a client certificate with --web.config.file");
    if (output_context->is_replay) {
        bool started = replay_start(&agent->replay, &output_context->publisher, &plan);

        output_context->cpu = agent->replay.cpu;
        agent->reloader.collection = agent->replay.collection;
        return started;
    }

    int err = supervisor_start(&agent->supervisor, &plan, &agent->setup.platform,
                               &output_context->publisher);

    agent->reloader.supervisor = &agent->supervisor;
    agent->reloader.collection = agent->supervisor.collection;
    if (err)
        fail("cannot start collecting", err);
    return !err && !named_backend_failed(agent);
}

static int start(struct agent *agent)
{
    log_at(LOG_INFO, "starting", "version", IBS_VERSION, "host", agent->output_context.host_name,
           "run_id", agent->output_context.publisher.run_id);

    int status = outputs_prepare(&agent->outputs, &agent->output_context, agent->options);

    if (status != EXIT_SUCCESS)
        return status;
    return start_collecting(agent) ? outputs_start(&agent->outputs) : EXIT_FAILURE;
}

/* Returns false if the signal asks us to stop. */
static bool take_signal(struct agent *agent)
{
    struct signalfd_siginfo info;

    if (read(agent->signals, &info, sizeof(info)) != sizeof(info))
        return true;
    if (info.ssi_signo == SIGHUP) {
        reload(&agent->reloader);
        return true;
    }
    log_at(LOG_INFO, "stopping", "signal", strsignal((int)info.ssi_signo));
    return false;
}

static void do_chores(struct agent *agent)
{
    auth_refresh(agent->output_context.auth);
    if (file_watch_has_news(&agent->reloader.file))
        reload(&agent->reloader);
    if (!output_context_problem(&agent->output_context))
        systemd_notify("WATCHDOG=1");
}

static int serve(struct agent *agent)
{
    bool is_live = !agent->output_context.is_replay;
    int64_t chores_due_ns = 0;

    systemd_notify("READY=1");
    for (;;) {
        struct pollfd waits[2 + SUPERVISOR_WAITS] = {
            {.fd = agent->signals, .events = POLLIN},
            {.fd = agent->setup.opener.socket, .events = POLLIN}};
        int64_t due_ns = is_live
                             ? supervisor_prepare_wait(&agent->supervisor, waits + 2, clock_now())
                             : chores_due_ns;

        poll(waits, is_live ? ARRAY_LENGTH(waits) : 1, clock_ms_until(due_ns));
        if (waits[0].revents && !take_signal(agent))
            return EXIT_SUCCESS;
        if (waits[1].revents) {
            log_at(LOG_ERROR, "the opener has died or hung, and no event can be opened without it");
            return EXIT_FAILURE;
        }

        struct instant now = clock_now();

        agent->output_context.counters.main_thread_seen_ns = now.monotonic_ns;
        if (is_live)
            supervisor_work(&agent->supervisor, waits + 2, now);
        if (now.monotonic_ns >= chores_due_ns) {
            do_chores(agent);
            chores_due_ns = now.monotonic_ns + NS_PER_SECOND;
        }
    }
}

static int run(struct agent *agent)
{
    struct config_ref *first = config_ref_new(&agent->setup.config);

    if (!first)
        return fail("cannot start", -ENOMEM);

    const struct config *config = agent->output_context.first_config = &first->config;

    current_config_publish(&agent->output_context.current_config, first);
    publisher_init(&agent->output_context.publisher, (int64_t)config->history_ns,
                   config->history_bytes);
    agent->replay = (struct replay){agent->options->replay, agent->setup.replay_fd,
                                    agent->options->replay_loop, .stop_fd = -1};

    int err = describe_run(agent);
    int status = err ? fail("cannot start", err) : start(agent);

    if (status == EXIT_SUCCESS)
        status = serve(agent);
    systemd_notify("STOPPING=1");
    supervisor_stop(&agent->supervisor);
    replay_stop(&agent->replay);
    publisher_end(&agent->output_context.publisher);
    if (!err)
        outputs_stop(&agent->outputs);
    ranks_free(agent->output_context.ranks);
    publisher_free(&agent->output_context.publisher);
    buffer_free(&agent->host_name);
    current_config_publish(&agent->output_context.current_config, NULL);
    config_ref_unref(first);
    return status;
}

static int run_agent(const struct options *options)
{
    struct agent agent = {
        .options = options,
        .output_context.current_config.lock = PTHREAD_MUTEX_INITIALIZER,
        .reloader = {options, &agent.setup.host, .output_context = &agent.output_context}};

    if (options->version) {
        puts("ibs_exporter " IBS_VERSION);
        return EXIT_SUCCESS;
    }
    if (options->replay_loop && !options->replay)
        return command_fail(EXIT_USAGE, "--replay.loop needs --replay FILE");
    if (!systemd_init())
        return command_fail(
            EXIT_FAILURE,
            "systemd expects to hear from us, but libsystemd.so.0 is missing; install libsystemd0");
    if (options->config_file && strcmp(options->config_file, "-") != 0)
        file_watch_init(&agent.reloader.file, options->config_file);

    int status = setup_begin(&agent.setup, options, true);

    if (status == EXIT_SUCCESS) {
        agent.signals = signals_take(true);

        int err = agent.signals < 0 ? -errno : log_queue_start();

        status = err ? fail("cannot start", err) : run(&agent);
        close(agent.signals);
    }
    setup_end(&agent.setup);
    log_queue_flush();
    return status;
}

/* clang-format off */
const struct command agent_command = {
    .name = "",
    .operands = "",
    .summary = "Sample memory accesses with AMD IBS, and serve them to Prometheus and as streams",
    .flags = (const struct flag *const[]){
        &flag_config_file,
        &(const struct flag){"web.listen-address", FLAG_LIST, OPTION(web_listen), "HOST:PORT",
                             "where to serve HTTP; repeatable (127.0.0.1:19742)"},
        &(const struct flag){"grpc.listen-address", FLAG_LIST, OPTION(grpc_listen), "HOST:PORT",
                             "where to serve gRPC; repeatable (nowhere)"},
        &flag_web_config_file, &flag_control_socket,
        &flag_host_name,
        &(const struct flag){"replay", FLAG_VALUE, OPTION(replay), "FILE",
                             "serve a perf.data file, and measure nothing"},
        &(const struct flag){"replay.loop", FLAG_SWITCH, OPTION(replay_loop), NULL,
                             "repeat that file for ever"},
        &flag_sysfs, &flag_procfs, &flag_devfs,
        &(const struct flag){"log.level", FLAG_VALUE, OPTION(log_level), "debug|info|warn|error",
                             "the least that is logged (info)"},
        &(const struct flag){"log.format", FLAG_VALUE, OPTION(log_format), "logfmt|json",
                             "how it is logged (logfmt)"},
        &(const struct flag){"version", FLAG_SWITCH, OPTION(version), NULL, "show the version"},
        NULL},
    .run = run_agent,
};
/* clang-format on */
