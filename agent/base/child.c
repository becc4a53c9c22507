#include "agent/base/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALLED = 128
};

static _Noreturn void become(char *const *arguments, int socket)
{
    char go;

    if (TEMP_FAILURE_RETRY(recv(socket, &go, 1, 0)) != 1)
        _exit(EXIT_FAILURE);
    execvp(arguments[0], arguments);

    int error = errno;

    send(socket, &error, sizeof(error), MSG_NOSIGNAL);
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int child_hold(struct child *child, char *const *arguments)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return -errno;
    *child = (struct child){fork(), .socket = pair[0]};
    if (child->pid == 0) {
        close(pair[0]);
        become(arguments, pair[1]);
    }

    int err = child->pid < 0 ? -errno : 0;

    close(pair[1]);
    if (err)
        close(pair[0]);
    /* If our own parent ignored it, the child's status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    return err;
}

int child_release(struct child *child)
{
    int error = 0;

    send(child->socket, "", 1, MSG_NOSIGNAL);
    TEMP_FAILURE_RETRY(recv(child->socket, &error, sizeof(error), 0));
    close(child->socket);
    child->socket = -1;
    return error;
}

int child_wait(struct child *child)
{
    int status;

    /* A process that we forked since may hold a copy of our end. */
    if (child->socket >= 0) {
        shutdown(child->socket, SHUT_RDWR);
        close(child->socket);
        child->socket = -1;
    }
    if (TEMP_FAILURE_RETRY(wait4(child->pid, &status, 0, &child->usage)) < 0)
        return EXIT_FAILURE;
    return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
