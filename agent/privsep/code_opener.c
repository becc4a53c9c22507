#include "agent/privsep/code_opener.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/privsep/code_opener_process.h"
#include "agent/privsep/passing.h"
#include "agent/privsep/privileges.h"
#include "agent/privsep/seccomp.h"

#define PATIENCE_SECONDS 3
#define REPLACEMENT_SHOWS_NS (60 * NS_PER_SECOND)

int code_opener_start(struct code_opener *opener, const struct roots *roots)
{
    *opener = CODE_OPENER_STOPPED;
    opener->has_capabilities = privileges_reach_code();
    return opener_fork(&opener->parent,
                       &(struct opener_role){"ibs_code_parent", privileges_keep_code,
                                             seccomp_confine_code_parent,
                                             opener_supply_code_openers},
                       &(struct opener_policy){*roots, false});
}

static bool get_process(struct code_opener *opener)
{
    if (!opener->is_awaited && !passing_send(opener->parent.socket, "", 1, -1))
        return false;

    int socket = passing_await(opener->parent.socket, PATIENCE_SECONDS);

    opener->is_awaited = socket == -ETIMEDOUT;
    opener->socket = socket < 0 ? -1 : socket;
    return socket >= 0;
}

static int ask(struct code_opener *opener, const struct code_request *request)
{
    if (opener->socket < 0 && !get_process(opener))
        return -ETIMEDOUT;

    int fd = passing_send(opener->socket, request, sizeof(*request), -1)
                 ? passing_await(opener->socket, PATIENCE_SECONDS)
                 : -EPIPE;

    if (fd != -EPIPE && fd != -ETIMEDOUT)
        return fd;
    close(opener->socket);
    opener->socket = -1;
    opener->replaced_ns = clock_now().monotonic_ns;
    return -ETIMEDOUT;
}

int code_opener_open(void *context, const struct code_request *request)
{
    struct code_opener *opener = context;
    int fd = ask(opener, request);

    /* If a new process fails too, the file is to blame. */
    if (fd == -ETIMEDOUT && !opener->is_awaited)
        fd = ask(opener, request);
    opener->is_down = fd == -ETIMEDOUT;
    return fd;
}

struct health code_opener_health(const struct code_opener *opener, int64_t now_ns)
{
    if (poll(&(struct pollfd){.fd = opener->parent.socket}, 1, 0) > 0)
        return health_make(HEALTH_FAILED, "killed", "restart the agent",
                           "ibs_code_parent has ended, so new code gets no names");
    if (opener->is_down)
        return health_make(HEALTH_PARTIAL, "stalled",
                           "look for a file system that hangs; the agent tries again by itself",
                           "opening a program's file does not end, so new code gets no names");
    if (opener->replaced_ns && now_ns - opener->replaced_ns < REPLACEMENT_SHOWS_NS)
        return health_make(HEALTH_PARTIAL, "restarted", "none is needed, unless it keeps happening",
                           "ibs_code_opener died or stalled, and has been replaced");
    if (!opener->has_capabilities)
        return health_make(HEALTH_PARTIAL, "capabilities",
                           "grant CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH, CAP_SYSLOG and "
                           "CAP_CHECKPOINT_RESTORE",
                           "some code cannot be read, and gets no names");
    return HEALTH_OK;
}

void code_opener_stop(struct code_opener *opener)
{
    if (opener->socket >= 0)
        close(opener->socket);
    opener_stop(&opener->parent);
    *opener = CODE_OPENER_STOPPED;
}
