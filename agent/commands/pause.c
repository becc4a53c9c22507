/* `pause` and `resume`. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/wake.h"
#include "agent/commands/command.h"
#include "agent/control/protocol.h"
#include "collectors/sample.h"
#include "config/units.h"

#define DEFAULT_PAUSE_NS (NS_PER_SECOND * 15 * 60)
/* Closing the events of hundreds of CPUs takes a while. */
#define ANSWER_LIMIT_NS (60 * NS_PER_SECOND)

/* As in a shell. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128
};

/* Returns the connection once the request is in force, or says why not and returns -1. */
static int ask(const struct options *options, struct control_request request)
{
    const char *path = options->control_socket ? options->control_socket : CONFIG_CONTROL_SOCKET;
    int fd = control_connect(path);
    char answer;

    if (fd < 0)
        return command_fail(-1, "%s: %s; %s", path, strerror(-fd),
                            fd == -EACCES ? "run as the agent's user, or in its group"
                                          : "is the agent running, with this --control.socket?");
    if (send(fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
        wake_wait(fd, clock_now().monotonic_ns + ANSWER_LIMIT_NS) && recv(fd, &answer, 1, 0) == 1)
        return fd;
    close(fd);
    return command_fail(-1, "%s: the agent did not answer; it takes 16 clients at once", path);
}

static int ask_once(const struct options *options, struct control_request request)
{
    int fd = ask(options, request);

    return fd < 0 || close(fd) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_child(char **arguments)
{
    int status = 0;
    pid_t pid;
    int error = posix_spawnp(&pid, arguments[0], NULL, NULL, arguments, environ);

    if (error)
        return command_fail(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "%s: %s",
                            arguments[0], strerror(error));
    /* Ctrl-C is the child's to handle: perf then writes its file, and still needs the lease. */
    signal(SIGINT, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return command_fail(EXIT_FAILURE, "cannot wait for %s: %s", arguments[0], strerror(errno));
    return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run_pause(const struct options *options)
{
    const struct string_list *operands = &options->operands;
    uint64_t duration_ns = DEFAULT_PAUSE_NS;
    char text[UNITS_TEXT_SIZE];

    if (operands->count && options->operands_after_dashes == operands->count) {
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

static int run_resume(const struct options *options)
{
    return ask_once(options, (struct control_request){.verb = CONTROL_RESUME});
}

static const struct flag *const flags[] = {&flag_control_socket, NULL};

const struct command pause_command = {
    .name = "pause",
    .operands = "[DURATION | -- COMMAND...]",
    .max_operands = SIZE_MAX,
    .summary = "Have the agent lend the hardware: for 15m, or while a command runs",
    .flags = flags,
    .run = run_pause,
};

const struct command resume_command = {
    .name = "resume",
    .operands = "",
    .summary = "Have the agent take the hardware back",
    .flags = flags,
    .run = run_resume,
};
