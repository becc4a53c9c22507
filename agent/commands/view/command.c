/* `view`: serves the page on loopback, for any source. */
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/signals.h"
#include "agent/base/text.h"
#include "agent/base/wake.h"
#include "agent/commands/agent_link.h"
#include "agent/commands/command.h"
#include "agent/commands/report/sources.h"
#include "agent/serve/http/server.h"
#include "config/units.h"

#define TOKEN_BYTES 16
#define ANSWER_LIMIT_NS NS_PER_MINUTE
#define BAD_GATEWAY 502
#define CONNECTIONS 64
/* A source shows all that it has. */
#define SETTINGS "attribution: {detail: {stack_depth: 1, addresses: true}}"

struct options {
    struct arguments arguments;
    const char *port, *host;
    struct source_options sources;
};

struct view {
    struct report report;
    struct answer_sources sources;
    struct agent_link agent;
    struct viewed viewed;
    char token[2 * TOKEN_BYTES + 1];

    /* As much of an agent as the server needs. */
    struct run_info run;
    struct current_config current_config;
    struct agent_counters counters;
    struct output_context context;
};

static unsigned forward(void *agent, const char *path, struct buffer *body)
{
    struct fetch_reply reply = agent_link_get(agent, path, ANSWER_LIMIT_NS, body);

    if (!reply.failure[0])
        return (unsigned)reply.status;
    body->size = 0;
    buffer_printf(body, "%s\n", reply.failure);
    /* A 401 would have the browser ask for a password that goes nowhere. */
    if (reply.status == 401)
        buffer_add_text(body,
                        "give `view` a user and password in the URL or with --headers-file\n");
    return reply.status == 400 || reply.status == 403 ? (unsigned)reply.status : BAD_GATEWAY;
}

static int reach_agent(struct view *view, const struct source_options *options)
{
    const struct report_file *file = view->report.files;
    struct buffer problem = {0};
    int err = 0;

    view->viewed.forward = forward;
    view->viewed.context = &view->agent;
    view->agent.client =
        (struct agent_client){file->url, &options->tls, .headers_file = options->headers_file};

    if (!file->url && (err = agent_link_use_socket(&view->agent, file->socket_path)))
        return command_fail(EXIT_FAILURE, "%s: %s", file->socket_path, strerror(-err));

    int status = !file->url || fetch_load_library(&problem)
                     ? sources_drop_privileges()
                     : command_fail(EXIT_FAILURE, "%s", buffer_text(&problem));

    buffer_free(&problem);
    return status;
}

struct choice {
    const struct archived_host *first;
    size_t count;
};

static int count_host(void *context, const struct archived_host *host)
{
    struct choice *choice = context;

    if (!choice->count++)
        choice->first = host;
    return 0;
}

/* The page is about one host. */
static int choose_host(struct view *view, const char *pattern)
{
    struct report *report = &view->report;
    struct choice choice = {0};
    struct notes notes = {0};
    int err = archive_visit(&report->archive, pattern, count_host, &choice);

    if (!err && choice.count == 1) {
        history_free(report->history);
        err = archive_open_host(&report->archive, choice.first, &report->history);
    } else if (!err && choice.count) {
        return command_fail(EXIT_USAGE,
                            "that is %zu hosts; choose one with --host, such as %s. `report "
                            "--by=host` ranks them",
                            choice.count, choice.first->name);
    } else if (!err &&
               !(err = answer_explain_host(&report->archive, pattern ? pattern : "*", &notes))) {
        command_fail(0, "%s", notes.warnings[0]);
        notes_free(&notes);
        return EXIT_FAILURE;
    }
    return err ? command_fail(EXIT_FAILURE, "%s: %s", report->files->path, strerror(-err))
               : EXIT_SUCCESS;
}

static int open_source(struct view *view, const struct options *options)
{
    const struct string_list *operands = &options->arguments.operands;
    struct report *report = &view->report;

    report->ranking = (struct ranking_request){
        RANKING_JSON, {BY_CGROUP, .query.selection = SELECT_ALL}, RANK_ALL_TABLES};

    int status = sources_open(report, &options->sources, operands->items, operands->count);

    if (status != EXIT_SUCCESS)
        return status;
    if (options->host && !report->archive.count)
        return command_fail(EXIT_USAGE,
                            "--host chooses among the hosts of an archive; leave it out");
    view->viewed = (struct viewed){view->token,
                                   report->file_count > 1 ? "several sources" : report->files->path,
                                   .sources = &view->sources};
    for (size_t i = 0; i < report->file_count; i++)
        if (report->files[i].kind == SOURCE_IS_AGENT)
            return report->file_count > 1
                       ? command_fail(EXIT_USAGE, "view an agent's URL by itself")
                       : reach_agent(view, &options->sources);
    status = sources_drop_privileges();
    if (status == EXIT_SUCCESS && report->archive.count)
        status = choose_host(view, options->host);
    if (status == EXIT_SUCCESS && !report_read_for_many(report, &view->sources))
        status = EXIT_FAILURE;
    symbol_readers_stop(&report->readers);
    return status;
}

/* Returns a socket, or a negative errno. A port of 0 becomes the one that was chosen. */
static int listen_on_loopback(uint16_t *port)
{
    struct sockaddr_in address = {AF_INET, htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, CONNECTIONS) ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof(address)})) {
        int err = -errno;

        close(fd);
        return err;
    }
    *port = ntohs(address.sin_port);
    return fd;
}

static bool make_context(struct view *view)
{
    uint8_t random[TOKEN_BYTES];
    struct config_error error;
    struct config config;

    if (getrandom(random, sizeof(random), 0) != sizeof(random) ||
        !config_load(&config, SETTINGS, strlen(SETTINGS), NULL, &error))
        return false;
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        snprintf(view->token + 2 * i, 3, "%02x", random[i]);
    view->current_config.current = config_ref_new(&config);
    config_free(&config);
    view->context = (struct output_context){
        &view->run,
        view->current_config.current ? &view->current_config.current->config : NULL,
        &view->current_config,
        publisher_new(0, 0),
        .counters = &view->counters,
        .viewed = &view->viewed};

    struct snapshot *nothing =
        view->context.first_config && view->context.publisher ? snapshot_new(0) : NULL;

    if (nothing)
        publisher_post_snapshot(view->context.publisher, nothing);
    return nothing != NULL;
}

static int serve(struct view *view, uint16_t port)
{
    int signals = signals_take(true), fd = listen_on_loopback(&port);
    struct http_server *server = NULL;

    if (fd < 0)
        return command_fail(EXIT_FAILURE,
                            "cannot listen on port %u: %s; choose another with --port", port,
                            strerror(-fd));

    int err = signals < 0 || !make_context(view)
                  ? -ENOMEM
                  : http_server_start(&server, &view->context, &(struct listeners){&fd, 1},
                                      (struct connection_limits){CONNECTIONS, 0}, true);

    if (!err) {
        printf("http://127.0.0.1:%u/#token=%s\n", port, view->token);
        fflush(stdout);
        text_print_line(
            stderr,
            "Open that in a browser. From another machine, first run: ssh -L %u:127.0.0.1:%u HOST",
            port, port);
        text_print_line(stderr, "Ctrl-C ends it.");
        while (!wake_wait(signals, clock_now().monotonic_ns + NS_PER_HOUR))
            continue;
        publisher_end(view->context.publisher);
    }
    http_server_stop(server);
    publisher_free(view->context.publisher);
    current_config_publish(&view->current_config, NULL);
    return err ? command_fail(EXIT_FAILURE, "cannot start: %s", strerror(-err)) : EXIT_SUCCESS;
}

static int run_view(const void *given)
{
    const struct options *options = given;
    struct view view = {.current_config.lock = PTHREAD_MUTEX_INITIALIZER};
    int status = sources_check_usage(&options->sources, options->arguments.operands.count);
    uint64_t port = 0;

    if (status != EXIT_SUCCESS)
        return status;
    if (options->port && (!quantity_count.parse(options->port, &port) || port > UINT16_MAX))
        return command_fail(EXIT_USAGE, "--port: expected a number up to 65535, not \"%s\"",
                            options->port);
    status = open_source(&view, options);
    if (status == EXIT_SUCCESS)
        status = serve(&view, (uint16_t)port);
    fetcher_free(&view.agent.client.fetcher);
    sources_close(&view.report);
    return status;
}

/* clang-format off */
const struct command view_command = {
    .name = "view",
    .operands = "[SOURCE...]",
    .max_operands = SIZE_MAX,
    .summary = "Serve the page on loopback, for this host, a history, an archive, a saved stream, a recording or a URL",
    .examples = (const struct example[]){
        {"This host's history, in a browser",
         "sudo ibs_exporter view"},
        {"One host of an archive",
         "ibs_exporter view /var/lib/ibs_archive --host db-7"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        {"port", FLAG_VALUE, OPTION(port), "N", .help = "on 127.0.0.1 (any that is free)"},
        {"host", FLAG_VALUE, OPTION(host), "NAME", .help = "which host of an archive"},
        FLAGS_SOURCES(sources),
        {0}},
    .run = run_view,
};
/* clang-format on */
