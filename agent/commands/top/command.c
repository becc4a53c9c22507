/* `top`: an agent in the terminal, now or a minute at a time. */
#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/signals.h"
#include "agent/base/wake.h"
#include "agent/commands/agent_link.h"
#include "agent/commands/command.h"
#include "agent/commands/top/drill_down.h"
#include "agent/commands/top/overview.h"
#include "agent/commands/top/own_agent.h"
#include "agent/model/selection.h"
#include "agent/privsep/privileges.h"

#define USUAL_PORT 19742
#define USUAL_URL "http://127.0.0.1:19742"
#define ANSWER_LIMIT_NS (3 * NS_PER_SECOND)
#define KEY_WAIT_MS 200
/* Of the rounds, which come once a second. These answers take longer, and change slowly. */
#define ROUNDS_PER_FINDINGS 10
#define FOOTER " ↑↓ choose  Enter in  ← back  [ ] minute  n now  f findings  c lines  q quit"

struct options {
    struct arguments arguments;
    const char *control_socket;
    struct client_tls tls;
    const char *headers_file;
};

struct top {
    struct url url;
    char socket_path[PATH_MAX];
    struct agent_link agent;
    struct own_agent own_agent;
    struct overview overview;
    struct drill drill;
    bool shows_findings, is_refused;
    size_t first_line, line_count; /* of the findings */
    unsigned round;
    int signals;
};

/* Replaces the answer, with NULL unless that is JSON. Frees the question. */
static struct fetch_reply ask(struct top *top, struct buffer *question, json_t **answer)
{
    struct buffer body = {0};
    struct fetch_reply reply =
        agent_link_get(&top->agent, buffer_text(question), ANSWER_LIMIT_NS, &body);

    json_decref(*answer);
    *answer = json_loads(buffer_text(&body), 0, NULL);
    buffer_free(&body);
    buffer_free(question);
    return reply;
}

/* The minute that is shown, or `now`. */
static void add_times(const struct top *top, int64_t before_ns, const char *now,
                      struct buffer *question)
{
    int64_t minute_ns = top->overview.minute_ns;

    if (minute_ns)
        buffer_printf(question, "start=%" PRId64 "&end=%" PRId64,
                      (minute_ns - before_ns) / NS_PER_SECOND,
                      (minute_ns + NS_PER_MINUTE) / NS_PER_SECOND);
    else
        buffer_add_text(question, now);
}

static void ask_slow_ones(struct top *top)
{
    struct buffer question = {0};

    buffer_add_text(&question, "/v1/timeline?");
    add_times(top, 40 * NS_PER_MINUTE, "start=-40m", &question);
    if (top->drill.cpu_node != ANY_NODE)
        buffer_printf(&question, "&cpu_node=%d", top->drill.cpu_node);
    ask(top, &question, &top->overview.timeline);
    buffer_add_text(&question, "/v1/explain?");
    add_times(top, 4 * NS_PER_MINUTE, "start=-5m", &question);
    ask(top, &question, &top->overview.findings);
}

static bool ask_status(struct top *top)
{
    struct overview *overview = &top->overview;
    struct buffer question = {0};

    buffer_add_text(&question, "/v1/status");

    struct fetch_reply reply = ask(top, &question, &overview->status);

    top->is_refused =
        reply.is_refused || reply.status == 401 || reply.status == 403 || reply.status == 404;
    snprintf(overview->trouble, sizeof(overview->trouble), "%.180s%s", reply.failure,
             reply.status == 401 ? "; give a user and password, or run top as root on the host"
                                 : "");
    return overview->status != NULL;
}

static void ask_all(struct top *top, bool has_moved)
{
    struct overview *overview = &top->overview;
    struct buffer question = {0};
    json_t *ranking = NULL;

    if (!ask_status(top))
        return;
    buffer_add_text(&question, "/v1/overview?");
    add_times(top, 0, "windows=latest", &question);
    if (ask(top, &question, &overview->figures).status == 404)
        snprintf(overview->trouble, sizeof(overview->trouble),
                 "This agent is older than top; upgrade it, or use its own top.");
    if (top->drill.chosen[LEVEL_NODES] >= overview_row_count(overview))
        top->drill.chosen[LEVEL_NODES] = 0;
    top->drill.cpu_node = overview_node_of_row(overview, top->drill.chosen[LEVEL_NODES]);

    buffer_add_text(&question, "/v1/top?");
    add_times(top, 0, "start=-1m", &question);
    drill_add_question(&top->drill, json_text_at(overview->figures, "sampler"), &question);

    long status = ask(top, &question, &ranking).status;

    drill_take_answer(&top->drill, ranking, status);
    if (has_moved || top->round++ % ROUNDS_PER_FINDINGS == 0 ||
        !json_object_get(overview->findings, "sensitivity"))
        ask_slow_ones(top);
}

static void draw(struct top *top)
{
    struct drill *drill = &top->drill;

    screen_begin();
    overview_draw_heading(&top->overview);
    if (top->shows_findings) {
        top->line_count = overview_draw_findings(&top->overview, top->first_line);
    } else {
        if (drill->level == LEVEL_NODES && !drill->shows_lines)
            overview_draw_nodes(&top->overview, drill->chosen[LEVEL_NODES]);
        if (top->overview.status)
            drill_draw(drill, top->overview.minute_ns ? "that minute" : "last minute or two");
    }
    screen_end(FOOTER);
}

/* Within the minutes that the agent holds. A step past the newest is now. */
static void step(struct overview *overview, int64_t minutes)
{
    int64_t oldest_ns, newest_ns;

    if (!clock_parse(json_text_at(overview->timeline, "oldest"), &oldest_ns) ||
        !clock_parse(json_text_at(overview->timeline, "newest"), &newest_ns))
        return;
    oldest_ns -= oldest_ns % NS_PER_MINUTE;
    newest_ns -= newest_ns % NS_PER_MINUTE;

    int64_t minute_ns =
        (overview->minute_ns ? overview->minute_ns : newest_ns) + minutes * NS_PER_MINUTE;

    overview->minute_ns = minutes > 0 && minute_ns >= newest_ns ? 0
                          : minute_ns < oldest_ns               ? oldest_ns
                                                                : minute_ns;
}

/* No question changes, so it returns false. */
static bool scroll(struct top *top, enum press press)
{
    top->first_line -= press == PRESS_UP && top->first_line > 0;
    top->first_line += press == PRESS_DOWN && top->first_line + 1 < top->line_count;
    return false;
}

/* Returns true if the questions have changed. */
static bool take_key(struct top *top, enum press press)
{
    if (press == PRESS_NOW)
        top->overview.minute_ns = 0;
    else if (press == PRESS_EARLIER || press == PRESS_LATER)
        step(&top->overview, press == PRESS_LATER ? 1 : -1);
    else if (press == PRESS_HOUR_EARLIER || press == PRESS_HOUR_LATER)
        step(&top->overview, press == PRESS_HOUR_LATER ? 60 : -60);
    else if (press == PRESS_FINDINGS || (top->shows_findings && press == PRESS_OUT))
        top->shows_findings = !top->shows_findings;
    else if (!top->shows_findings)
        return drill_move(&top->drill, press, overview_row_count(&top->overview));
    else
        return scroll(top, press);
    top->first_line = 0;
    return true;
}

/* Until the user quits, the terminal goes, or the agent refuses us. */
static void interact(struct top *top)
{
    int64_t ask_due_ns = 0;
    bool has_moved = false;

    for (enum press press = PRESS_NONE; press != PRESS_QUIT && !top->is_refused &&
                                        isatty(STDIN_FILENO) && !wake_wait(top->signals, 0);
         press = screen_wait_for_key(has_moved ? 0 : KEY_WAIT_MS)) {
        /* A key that was typed ahead may act on rows that have not been asked for yet. */
        if (has_moved && drill_lacks_rows_for(&top->drill, press)) {
            ask_all(top, true);
            has_moved = false;
        }
        /* Other keys that wait come first, so that holding one down asks only once. */
        has_moved |= take_key(top, press);
        if (press == PRESS_NONE && (has_moved || !clock_ms_until(ask_due_ns))) {
            ask_all(top, has_moved);
            has_moved = false;
            ask_due_ns = clock_now().monotonic_ns + NS_PER_SECOND;
        }
        draw(top);
    }
}

static int show(struct top *top)
{
    top->signals = signals_take(true);
    if (top->signals < 0)
        return command_fail(EXIT_FAILURE, "cannot start: %s", strerror(errno));
    if (!screen_load_library())
        return command_fail(EXIT_FAILURE,
                            "cannot load " SCREEN_LIBRARY
                            "; install the package libncursesw6 (elsewhere: ncurses-libs)");
    if (!screen_open())
        return command_fail(EXIT_FAILURE,
                            "this kind of terminal is unknown; set TERM, such as to xterm");
    interact(top);
    screen_close();
    return top->is_refused ? command_fail(EXIT_FAILURE, "%s", top->overview.trouble) : EXIT_SUCCESS;
}

/* It only connects, since nothing may be parsed while we have privileges. */
static bool is_usual_port_open(void)
{
    const struct sockaddr_in address = {AF_INET, htons(USUAL_PORT),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_open = fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;

    if (fd >= 0)
        close(fd);
    return is_open;
}

/* The agent's socket, or else its usual port, or else an agent of our own. */
static int find_agent(struct top *top, const char *control_socket)
{
    snprintf(top->socket_path, sizeof(top->socket_path), "%s" CONFIG_QUERY_SUFFIX,
             control_socket ? control_socket : CONFIG_CONTROL_SOCKET);

    int err = agent_link_use_socket(&top->agent, top->socket_path);

    if (!err || (!control_socket && is_usual_port_open()))
        return EXIT_SUCCESS;
    if (err == -EACCES)
        return command_fail(
            EXIT_FAILURE,
            "%s: permission denied; run top as root or in the agent's group, or give its URL",
            top->socket_path);
    err = own_agent_start(&top->own_agent);
    top->agent.socket_path = top->own_agent.socket_path;
    top->overview.samples_itself = true;
    return err ? command_fail(EXIT_FAILURE,
                              "no agent runs, and none could be started (%s); `ibs_exporter "
                              "doctor` says why",
                              strerror(-err))
               : EXIT_SUCCESS;
}

static bool can_read_headers(const char *path)
{
    struct headers headers = {0};
    struct buffer problem = {0};
    bool is_good = headers_add_file(&headers, path, &problem) ||
                   command_fail(false, "%s", buffer_text(&problem));

    headers_free(&headers);
    buffer_free(&problem);
    return is_good;
}

static int check_usage(struct top *top, const struct options *options)
{
    const struct string_list *operands = &options->arguments.operands;

    if (!flags_check_tls(&options->tls) || !can_read_headers(options->headers_file))
        return EXIT_USAGE;
    if (operands->count && options->control_socket)
        return command_fail(EXIT_USAGE, "give either a URL or --control.socket");
    if (!agent_url_take(&top->url, operands->count ? operands->items[0] : (char[]){USUAL_URL}) ||
        top->url.is_grpc || top->url.query[0])
        return command_fail(EXIT_USAGE, "top needs the agent's HTTP address, such as " USUAL_URL);
    if (!top->url.has_tls && (options->tls.ca_file || options->tls.cert_file))
        return command_fail(EXIT_USAGE, "%s would not use the --tls flags; write https://",
                            top->url.shown);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return command_fail(EXIT_USAGE,
                            "top needs a terminal; for scripts, use `watch` or /v1/top");
    return EXIT_SUCCESS;
}

static int run_top(const void *given)
{
    const struct options *options = given;
    struct top top = {
        .agent.client = {&top.url, &options->tls, .headers_file = options->headers_file},
        .drill.cpu_node = ANY_NODE};
    struct buffer problem = {0};
    int status = check_usage(&top, options);

    if (status == EXIT_SUCCESS && !options->arguments.operands.count)
        status = find_agent(&top, options->control_socket);
    if (status == EXIT_SUCCESS && privileges_drop_all())
        status = command_fail(EXIT_FAILURE, "cannot drop our capabilities");
    if (status == EXIT_SUCCESS)
        status = top.agent.socket_path || fetch_load_library(&problem)
                     ? show(&top)
                     : command_fail(EXIT_FAILURE, "%s", buffer_text(&problem));
    own_agent_stop(&top.own_agent);
    buffer_free(&problem);
    fetcher_free(&top.agent.client.fetcher);
    overview_free(&top.overview);
    drill_free(&top.drill);
    return status;
}

/* clang-format off */
const struct command top_command = {
    .name = "top",
    .operands = "[URL]",
    .max_operands = 1,
    .summary = "Show this host or an agent, now or minute by minute, from its nodes down to its symbols",
    .examples = (const struct example[]){
        {"This host",
         "sudo ibs_exporter top"},
        {"Another host",
         "ibs_exporter top http://db-7:19742"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_CONTROL_SOCKET(control_socket),
        FLAGS_TLS(tls),
        FLAG_HEADERS_FILE(headers_file),
        {0}},
    .run = run_top,
};
/* clang-format on */
