#include "agent/privsep/code_parent.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/privsep/code_opener_process.h"
#include "agent/privsep/opener.h"
#include "agent/privsep/passing.h"
#include "agent/privsep/privileges.h"
#include "agent/privsep/reader_process.h"
#include "agent/privsep/seccomp.h"

/* One that hangs in the kernel may not die, and those must not pile up. */
#define MAX_CHILDREN 16
#define PATIENCE_MS 100

struct children {
    struct opener reader, opener;
    unsigned alive;
};

static void end_children(struct children *children)
{
    unsigned earlier = children->alive;

    if (children->reader.pid > 0 && kill(children->reader.pid, SIGKILL) == 0)
        earlier--;
    if (children->opener.pid > 0 && kill(children->opener.pid, SIGKILL) == 0)
        earlier--;
    children->reader.pid = children->opener.pid = 0;
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms++) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            children->alive--;
        if (children->alive <= earlier)
            break;
        poll(NULL, 0, 1);
    }
}

/* The opener's socket goes to the reader alone. Gives the reader's, or a negative errno. */
static int start_children(struct children *children, const struct opener_policy *policy)
{
    const struct opener_role reader = {"ibs_symbols", privileges_drop_all, NULL,
                                       reader_process_serve};
    const struct opener_role opener = {"ibs_code_opener", NULL, seccomp_confine_code_opener,
                                       code_opener_serve};
    int err =
        children->alive < MAX_CHILDREN ? opener_fork(&children->reader, &reader, policy) : -EAGAIN;

    if (err)
        return err;
    err = opener_fork(&children->opener, &opener, policy);
    children->alive += err ? 1 : 2;
    if (!err && !passing_answer(children->reader.socket, children->opener.socket))
        err = -EPIPE;
    if (err)
        close(children->reader.socket);
    return err ? err : children->reader.socket;
}

int code_parent_serve(int socket, const struct opener_policy *policy)
{
    struct children children = {0};
    char request;

    /* If it were ignored, a child's id could pass to another process before we kill it. */
    signal(SIGCHLD, SIG_DFL);
    while (TEMP_FAILURE_RETRY(read(socket, &request, 1)) == 1) {
        end_children(&children);
        if (request == START_READER && !passing_answer(socket, start_children(&children, policy)))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
