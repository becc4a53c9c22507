#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/signals.h"
#include "agent/base/wake.h"
#include "agent/commands/command.h"
#include "agent/commands/top/drill_down.h"
#include "agent/commands/top/overview.h"
#include "agent/net/agent_client.h"
#include "agent/privsep/privileges.h"
#include "agent/serve/receiver/follower.h"

#define USUAL_URL "http://127.0.0.1:19742"
#define ASK_EVERY_NS NS_PER_SECOND
#define ANSWER_LIMIT_NS (2 * NS_PER_SECOND)
#define KEY_WAIT_MS 200

#define FOOTER " ↑↓ choose   Enter drill down   ← back   c cache lines   q quit"

struct options {
    struct arguments arguments;
    struct client_tls tls;
    const char *headers_file;
};

struct top {
    struct receiver receiver; /* its lock guards the next two */
    struct recent recent;
    char trouble[256];

    struct follower follower;
    struct agent_client client;
    json_t *status;
    struct drill drill;
    int signals;
};

static void take_frame(void *context, const uint8_t *frame, size_t size)
{
    struct top *top = context;

    top->trouble[0] = '\0';
    recent_take(&top->recent, frame, size);
}

static void take_trouble(void *context, const char *text)
{
    struct top *top = context;

    pthread_mutex_lock(&top->receiver.lock);
    snprintf(top->trouble, sizeof(top->trouble), "%s", text);
    pthread_mutex_unlock(&top->receiver.lock);
}

/* NULL unless the answer is JSON. */
static json_t *ask(struct top *top, const char *path, long *status)
{
    struct buffer body = {0};

    top->client.url = &top->follower.url;
    top->client.tls = top->follower.tls;
    top->client.headers_file = top->follower.headers_file;
    *status = agent_client_get(&top->client, path, ANSWER_LIMIT_NS, &body).status;

    json_t *answer = json_loads(buffer_text(&body), 0, NULL);

    buffer_free(&body);
    return answer;
}

static void ask_all(struct top *top)
{
    struct buffer question = {0};
    long status;

    json_decref(top->status);
    top->status = ask(top, "/v1/status", &status);
    drill_add_question(&top->drill, &question);

    json_t *answer = status ? ask(top, buffer_text(&question), &status) : NULL;

    drill_take_answer(&top->drill, answer, status);
    buffer_free(&question);
}

static void draw(struct top *top)
{
    struct drill *drill = &top->drill;

    screen_begin();
    pthread_mutex_lock(&top->receiver.lock);
    recent_refresh(&top->recent);
    if (drill->chosen[LEVEL_NODES] >= overview_row_count(&top->recent))
        drill->chosen[LEVEL_NODES] = 0;
    overview_draw_heading(&top->recent, top->status, top->trouble);
    if (drill->level == LEVEL_NODES && !drill->shows_lines && top->recent.window_count)
        overview_draw_nodes(&top->recent, drill->chosen[LEVEL_NODES]);
    pthread_mutex_unlock(&top->receiver.lock);
    if (top->status)
        drill_draw(drill);
    screen_end(FOOTER);
}

/* Until the user quits, the terminal goes, or the agent refuses us. */
static void interact(struct top *top)
{
    struct drill *drill = &top->drill;
    int64_t ask_due_ns = 0;

    for (enum press press = PRESS_NONE;
         press != PRESS_QUIT && isatty(STDIN_FILENO) && !wake_wait(top->signals, 0) &&
         !wake_wait(top->follower.done_fd, 0);
         press = screen_wait_for_key(KEY_WAIT_MS)) {
        pthread_mutex_lock(&top->receiver.lock);

        recent_refresh(&top->recent);

        bool has_moved = drill_move(drill, press, overview_row_count(&top->recent));

        has_moved |=
            drill_follow_sampler(drill, top->recent.sampler ? top->recent.sampler->info.name : "");
        drill->cpu_node = overview_node_of_row(&top->recent, drill->chosen[LEVEL_NODES]);
        pthread_mutex_unlock(&top->receiver.lock);
        if (has_moved || (press == PRESS_NONE && !clock_ms_until(ask_due_ns))) {
            ask_all(top);
            ask_due_ns = clock_now().monotonic_ns + ASK_EVERY_NS;
        }
        draw(top);
    }
}

static int show(struct top *top)
{
    top->signals = signals_take(true);
    top->follower.done_fd = eventfd(0, EFD_CLOEXEC);
    top->receiver.stop_fd = eventfd(0, EFD_CLOEXEC);
    if (top->signals < 0 || top->follower.done_fd < 0 || top->receiver.stop_fd < 0)
        return command_fail(EXIT_FAILURE, "cannot start: %s", strerror(errno));
    if (!screen_load_library())
        return command_fail(EXIT_FAILURE, "cannot load " SCREEN_LIBRARY "; install the package "
                                          "libncursesw6 (elsewhere: ncurses-libs)");
    if (!screen_open())
        return command_fail(EXIT_FAILURE,
                            "this kind of terminal is unknown; set TERM, such as to xterm");

    int error = pthread_create(&top->follower.thread, NULL, follower_run, &top->follower);

    if (!error)
        interact(top);
    screen_close();
    if (error)
        return command_fail(EXIT_FAILURE, "cannot start: %s", strerror(error));
    eventfd_write(top->receiver.stop_fd, 1);
    pthread_join(top->follower.thread, NULL);
    return top->follower.failed ? command_fail(EXIT_FAILURE, "%s", top->trouble) : EXIT_SUCCESS;
}

static int run_top(const void *given)
{
    const struct options *options = given;
    struct top top = {
        .receiver = {FORM_NONE, .window_limit = UINT64_MAX, .take = take_frame,
                     .complain = take_trouble, .context = &top, .lock = PTHREAD_MUTEX_INITIALIZER},
        .follower = {.tls = &options->tls,
                     .headers_file = options->headers_file,
                     .receiver = &top.receiver,
                     .has_first_after = true},
    };
    struct buffer problem = {0};
    int status;

    if (!flags_check_tls(&options->tls))
        return EXIT_USAGE;
    if (privileges_drop_all())
        return command_fail(EXIT_FAILURE, "cannot drop our capabilities");
    if (!follower_aim(&top.follower,
                      options->arguments.operands.count ? options->arguments.operands.items[0]
                                                        : (char[]){USUAL_URL},
                      &problem))
        status = command_fail(EXIT_USAGE, "%s", buffer_text(&problem));
    else if (top.follower.url.is_grpc || top.follower.url.path[0])
        status = command_fail(
            EXIT_USAGE, "top needs the agent's HTTP address without a path, such as " USUAL_URL);
    else if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        status =
            command_fail(EXIT_USAGE, "top needs a terminal; for scripts, use `watch` or /v1/top");
    else if (!fetch_load_library(&problem))
        status = command_fail(EXIT_FAILURE, "%s", buffer_text(&problem));
    else
        status = show(&top);
    buffer_free(&problem);
    fetcher_free(&top.client.fetcher);
    json_decref(top.status);
    drill_free(&top.drill);
    recent_free(&top.recent);
    receiver_free(&top.receiver);
    return status;
}

/* clang-format off */
const struct command top_command = {
    .name = "top",
    .operands = "[URL]",
    .max_operands = 1,
    .summary = "Show an agent live, from its nodes down to its symbols (" USUAL_URL ")",
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAGS_TLS(tls),
        FLAG_HEADERS_FILE(headers_file),
        {0}},
    .run = run_top,
};
/* clang-format on */
