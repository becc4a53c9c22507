/* `pause` and `resume`. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/child.h"
#include "agent/collect/live/control_protocol.h"
#include "agent/commands/borrow.h"
#include "agent/commands/command.h"
#include "collectors/base/macros.h"
#include "config/units.h"

#define DEFAULT_PAUSE_NS (NS_PER_SECOND * 15 * 60)

struct options {
    struct arguments arguments;
    const char *control_socket;
};

/* Returns the connection once the request is in force, or says why not and returns -1. */
static int ask(const struct options *options, struct control_request request)
{
    const char *path = borrow_socket_path(options->control_socket);
    int fd = control_ask(path, request);

    if (fd == -ETIMEDOUT)
        return command_fail(-1, "%s: the agent did not answer; it takes 16 clients at once", path);
    if (fd < 0)
        return command_fail(-1, "%s: %s; %s", path, strerror(-fd),
                            fd == -EACCES ? "run as the agent's user, or in its group"
                                          : "is the agent running, with this --control.socket?");
    return fd;
}

static int ask_once(const struct options *options, struct control_request request)
{
    int fd = ask(options, request);

    return fd < 0 || close(fd) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_child(char **arguments)
{
    struct child child;
    int err = child_hold(&child, arguments);

    if (err)
        return command_fail(EXIT_FAILURE, "cannot fork: %s", strerror(-err));
    /* Ctrl-C is the child's to handle: perf then writes its file, and still needs the lease. */
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);

    int error = child_release(&child);

    if (error)
        command_fail(0, "%s: %s", arguments[0], strerror(error));
    return child_wait(&child);
}

static int run_pause(const void *given)
{
    const struct options *options = given;
    const struct string_list *operands = &options->arguments.operands;
    uint64_t duration_ns = DEFAULT_PAUSE_NS;
    char text[UNITS_TEXT_SIZE];

    if (operands->count && options->arguments.operands_after_dashes == operands->count) {
        int lease = ask(options, (struct control_request){.verb = CONTROL_HOLD});

        return lease < 0 ? EXIT_FAILURE : run_child(operands->items);
    }
    if (operands->count > 1 ||
        (operands->count && !quantity_duration.parse(operands->items[0], &duration_ns)) ||
        !duration_ns || duration_ns > CONTROL_LONGEST_PAUSE_NS)
        return command_fail(EXIT_USAGE,
                            "pause takes a duration up to 24h, such as 5m, or -- and a command");

    int status = ask_once(options, (struct control_request){CONTROL_PAUSE, duration_ns});

    if (status == EXIT_SUCCESS)
        printf("paused for %s, or until `ibs_exporter resume`\n",
               quantity_duration.format(duration_ns, text));
    return status;
}

static int run_resume(const void *given)
{
    const struct options *options = given;

    return ask_once(options, (struct control_request){.verb = CONTROL_RESUME});
}

static const struct flag flags[] = {FLAG_CONTROL_SOCKET(control_socket), {0}};

const struct command pause_command = {
    .name = "pause",
    .operands = "[DURATION | -- COMMAND...]",
    .max_operands = SIZE_MAX,
    .summary = "Have the agent lend the hardware: for 15m, or while a command runs",
    .examples = (const struct example[]){{"Lend the hardware to another profiler while it runs",
                                          "sudo ibs_exporter pause -- perf c2c record -- ./job"},
                                         {"Lend it for an hour", "sudo ibs_exporter pause 1h"},
                                         {0}},
    .options_size = sizeof(struct options),
    .flags = flags,
    .run = run_pause,
};

const struct command resume_command = {
    .name = "resume",
    .operands = "",
    .summary = "Have the agent take the hardware back",
    .examples = (const struct example[]){{"End every pause", "sudo ibs_exporter resume"}, {0}},
    .options_size = sizeof(struct options),
    .flags = flags,
    .run = run_resume,
};
