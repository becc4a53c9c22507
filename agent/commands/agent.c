#include <stdio.h>

#include "agent/base/log.h"
#include "agent/base/systemd.h"
#include "agent/commands/command.h"
#include "agent/daemon/daemon.h"

struct options {
    struct arguments arguments;
    struct daemon_options daemon;
    const char *log_level, *log_format;
    bool version;
};

static int run_agent(const void *given)
{
    const struct options *options = given;

    if (options->version) {
        puts("ibs_exporter " IBS_VERSION);
        return EXIT_SUCCESS;
    }
    if (options->daemon.replay_loop && !options->daemon.replay)
        return command_fail(EXIT_USAGE, "--replay.loop needs --replay FILE");
    if (!systemd_init())
        return command_fail(
            EXIT_FAILURE,
            "systemd expects to hear from us, but libsystemd.so.0 is missing; install libsystemd0");
    log_configure(options->log_level, options->log_format);
    return daemon_run(&options->daemon);
}

/* clang-format off */
const struct command agent_command = {
    .name = "",
    .operands = "",
    .summary = "Sample memory accesses with AMD IBS, and serve them to Prometheus and as streams",
    .examples = (const struct example[]){
        {"Sample this host, and serve at http://127.0.0.1:19742",
         "sudo ibs_exporter"},
        {"Serve a recording, with no privileges",
         "ibs_exporter --replay perf.data --replay.loop"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_CONFIG_FILE(daemon.config.file),
        {"web.listen-address", FLAG_LIST, OPTION(daemon.config.web_listen), "HOST:PORT",
         .help = "where to serve HTTP; repeatable (127.0.0.1:19742)"},
        {"grpc.listen-address", FLAG_LIST, OPTION(daemon.config.grpc_listen), "HOST:PORT",
         .help = "where to serve gRPC; repeatable (nowhere)"},
        FLAG_WEB_CONFIG_FILE(daemon.web_config_file),
        FLAG_CONTROL_SOCKET(daemon.config.control_socket),
        {"storage.path", FLAG_VALUE, OPTION(daemon.config.storage_path), "DIR",
         .help = "where to keep the history, or off (" CONFIG_STORAGE_PATH "; in a replay, off)"},
        FLAG_HOST_NAME(daemon.config.host_name),
        {"replay", FLAG_VALUE, OPTION(daemon.replay), "FILE",
         .help = "serve a perf.data file, and measure nothing"},
        {"replay.loop", FLAG_SWITCH, OPTION(daemon.replay_loop), .help = "repeat that file for ever"},
        FLAGS_ROOTS(daemon.config.roots),
        {"log.level", FLAG_VALUE, OPTION(log_level), "debug|info|warn|error",
         "the least that is logged (info)", "info"},
        {"log.format", FLAG_VALUE, OPTION(log_format), "logfmt|json", "how it is logged (logfmt)",
         "logfmt"},
        {"version", FLAG_SWITCH, OPTION(version), .help = "show the version"},
        {0}},
    .run = run_agent,
};
/* clang-format on */
