#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/commands/command.h"

static int run(const struct command *command, char **arguments)
{
    struct arguments *options = calloc(1, command->options_size);

    if (!options)
        return command_fail(EXIT_FAILURE, "out of memory");

    int status = flags_parse(options, command, arguments);

    if (!status && options->help)
        command_print_help(command);
    else if (!status)
        status = command->run(options);
    flags_free(options, command);
    free(options);
    return status;
}

/*
 * Otherwise the next socket or file would get the number, and with it our output. Each is opened
 * the wrong way round, so that using it still fails.
 */
static bool occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) != fd)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    bool is_agent = argc < 2 || argv[1][0] == '-';

    if (!occupy_closed_streams())
        return command_fail(EXIT_FAILURE, "cannot open /dev/null: %s", strerror(errno));
    text_init();

    const struct command *command = is_agent ? &agent_command : command_find(argv[1]);
    int status = command ? run(command, argv + (is_agent ? argc > 0 : 2)) : EXIT_USAGE;

    if ((fflush(stdout) || ferror(stdout)) && status == EXIT_SUCCESS)
        status = command_fail(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
    return status;
}
