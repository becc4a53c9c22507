/* The agent itself: starts everything in order, runs the main thread, and stops in reverse. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/signals.h"
#include "agent/base/text.h"
#include "agent/commands/outputs.h"
#include "agent/commands/reload.h"
#include "agent/commands/setup.h"
#include "agent/core/live.h"
#include "agent/replay/replay.h"

struct agent {
    const struct options *options;
    int signals;
    struct setup setup;
    struct buffer host_name;
    struct outlook outlook;
    struct live live;
    struct replay replay;
    struct outputs outputs;
};

static int fail(const char *message, int err)
{
    log_at(LOG_ERROR, message, "cause", strerror(-err));
    return EXIT_FAILURE;
}

static int describe_run(struct agent *agent)
{
    struct outlook *outlook = &agent->outlook;
    const char *name = agent->options->host_name;
    struct utsname system;
    uint64_t random[2];

    if (uname(&system) || getrandom(random, sizeof(random), 0) != sizeof(random))
        return -errno;
    snprintf(outlook->board.run_id, sizeof(outlook->board.run_id), "%016" PRIx64 "%016" PRIx64,
             random[0], random[1]);
    text_add_printable(&agent->host_name, name && *name ? name : system.nodename);
    outlook->host_name = buffer_text(&agent->host_name);
    outlook->config = &agent->setup.config;
    outlook->cpu = agent->setup.platform.cpu;
    outlook->is_replay = agent->options->replay != NULL;
    outlook->ranks = attribution_new_ranks(outlook->config);
    outlook->start_wall_ns = clock_now().wall_ns;
    return agent->host_name.failed ? -ENOMEM : 0;
}

static bool named_backend_failed(const struct agent *agent)
{
    const struct health *ibs = &agent->live.status.collectors[COLLECTOR_IBS].health;

    if (agent->setup.config.backend == BACKEND_AUTO || ibs->state == HEALTH_OFF ||
        health_is_up(ibs))
        return false;
    log_at(LOG_ERROR,
           "the configured collectors.ibs.backend cannot start; with auto the agent "
           "would run without it",
           "cause", ibs->cause, "fix", ibs->fix);
    return true;
}

static bool start_collecting(struct agent *agent)
{
    const struct config *config = &agent->setup.config;
    struct outlook *outlook = &agent->outlook;
    struct attribution_plan plan = {config,
                                    outlook->is_replay ? NULL : &agent->setup.platform.roots,
                                    &agent->setup.code_opener, outlook->ranks};

    if (config->detail.enabled && !guard_authenticates(outlook->guard))
        log_at(LOG_WARN, "attribution.detail is on, but only authenticated clients may see it",
               "fix", "require a password or a client certificate with --web.config.file");
    if (outlook->is_replay) {
        bool started = replay_start(&agent->replay, &outlook->board, &plan);

        outlook->cpu = agent->replay.cpu;
        return started;
    }

    int err = live_start(&agent->live, &plan, &agent->setup.platform, &outlook->board);

    if (err)
        fail("cannot start collecting", err);
    return !err && !named_backend_failed(agent);
}

static int start(struct agent *agent)
{
    log_at(LOG_INFO, "starting", "version", IBS_VERSION, "host", agent->outlook.host_name, "run_id",
           agent->outlook.board.run_id);

    int status = outputs_prepare(&agent->outputs, &agent->outlook, agent->options);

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
        agent->outlook.counters.reload_failed = !reload_check(&agent->setup.config, agent->options);
        return true;
    }
    log_at(LOG_INFO, "stopping", "signal", strsignal((int)info.ssi_signo));
    return false;
}

static int serve(struct agent *agent)
{
    bool is_live = !agent->outlook.is_replay;
    int64_t refresh_due_ns = 0;

    for (;;) {
        struct pollfd waits[2 + LIVE_WAITS] = {
            {.fd = agent->signals, .events = POLLIN},
            {.fd = agent->setup.opener.socket, .events = POLLIN}};
        int64_t due_ns =
            is_live ? live_prepare_wait(&agent->live, waits + 2, clock_now()) : refresh_due_ns;

        poll(waits, is_live ? ARRAY_LENGTH(waits) : 1, clock_ms_until(due_ns));
        if (waits[0].revents && !take_signal(agent))
            return EXIT_SUCCESS;
        if (waits[1].revents) {
            log_at(LOG_ERROR, "the opener has died or hung, and no event can be opened without it");
            return EXIT_FAILURE;
        }

        struct instant now = clock_now();

        if (is_live)
            live_work(&agent->live, waits + 2, now);
        if (now.monotonic_ns >= refresh_due_ns) {
            guard_refresh(agent->outlook.guard);
            refresh_due_ns = now.monotonic_ns + NS_PER_SECOND;
        }
    }
}

static int run(struct agent *agent)
{
    const struct config *config = &agent->setup.config;

    board_init(&agent->outlook.board, (int64_t)config->history_ns, config->history_bytes);
    agent->replay = (struct replay){agent->options->replay, agent->setup.replay_fd,
                                    agent->options->replay_loop, .stop_fd = -1};

    int err = describe_run(agent);
    int status = err ? fail("cannot start", err) : start(agent);

    if (status == EXIT_SUCCESS)
        status = serve(agent);
    live_stop(&agent->live);
    replay_stop(&agent->replay);
    board_end(&agent->outlook.board);
    if (!err)
        outputs_stop(&agent->outputs);
    ranks_free(agent->outlook.ranks);
    board_free(&agent->outlook.board);
    buffer_free(&agent->host_name);
    return status;
}

static int run_agent(const struct options *options)
{
    struct agent agent = {.options = options};

    if (options->version) {
        puts("ibs_exporter " IBS_VERSION);
        return EXIT_SUCCESS;
    }
    if (options->replay_loop && !options->replay)
        return command_fail(EXIT_USAGE, "--replay.loop needs --replay FILE");

    int status = setup_begin(&agent.setup, options, true);

    if (status == EXIT_SUCCESS) {
        agent.signals = signals_take(true);
        status = agent.signals < 0 ? fail("cannot start", -errno) : run(&agent);
        close(agent.signals);
    }
    setup_end(&agent.setup);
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
        &(const struct flag){"host.name", FLAG_VALUE, OPTION(host_name), "NAME",
                             "the name that streams and OTLP carry (the host name)"},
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
