#include "agent/privsep/opener.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/privsep/passing.h"
#include "agent/privsep/privileges.h"
#include "agent/privsep/seccomp.h"
#include "collectors/base/linux.h"

#define PATIENCE_SECONDS 10
#define PATIENCE_AT_STOP_MS 5000

static int exchange(const struct opener *opener, const void *request, size_t size, int leader)
{
    if (!passing_send(opener->socket, request, size, leader))
        return -errno;

    int fd = passing_await(opener->socket, PATIENCE_SECONDS);

    if (fd != -ETIMEDOUT)
        return fd;
    /* One that hangs in the kernel may not die, so its socket has to tell. */
    kill(opener->pid, SIGKILL);
    shutdown(opener->socket, SHUT_RDWR);
    return -EPIPE;
}

static int ask(const struct opener *opener, const struct opener_request *request, int leader)
{
    int fd = exchange(opener, request, sizeof(*request), leader);

    /* A new descriptor takes the lowest free number, so the number says how many are in use. */
    if (fd >= 0 && (uint64_t)fd + OPENER_SPARE_DESCRIPTORS >= opener->descriptor_limit) {
        close(fd);
        return -EMFILE;
    }
    return fd;
}

static int open_event(void *opener, const struct perf_request *request, int leader)
{
    return ask(opener, &(struct opener_request){OPEN_EVENT, *request}, leader);
}

static int open_device(void *opener, uint32_t cpu, enum ibs_unit unit)
{
    return ask(
        opener,
        &(struct opener_request){unit == IBS_OP ? OPEN_OP_DEVICE : OPEN_FETCH_DEVICE, {.cpu = cpu}},
        NO_LEADER);
}

static _Noreturn void become_opener(int socket, const struct opener_role *role,
                                    const struct opener_policy *policy)
{
    /* These often go to the whole process group, and the main process decides when we end. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    if (dup2(socket, STDIN_FILENO) < 0 || (role->keep_privileges && role->keep_privileges()))
        _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, role->name);
    syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (role->filter)
        role->filter(); /* where there is no seccomp, the agent warns of its own */
    _exit(role->serve(STDIN_FILENO, policy));
}

int opener_fork(struct opener *opener, const struct opener_role *role,
                const struct opener_policy *policy)
{
    int pair[2];

    *opener = (struct opener){.socket = -1};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return -errno;
    opener->socket = pair[0];
    opener->pid = fork();
    if (opener->pid == 0) {
        close(pair[0]);
        become_opener(pair[1], role, policy);
    }

    int err = opener->pid < 0 ? -errno : 0;

    close(pair[1]);
    if (err)
        opener_stop(opener);
    return err;
}

int opener_start(struct opener *opener, struct platform *platform, bool allows_tasks)
{
    uint64_t descriptor_limit = privileges_raise_limit(RLIMIT_NOFILE);

    privileges_allow_rings();
    platform->privileges = privileges_read();

    int err =
        opener_fork(opener,
                    &(struct opener_role){"ibs_opener", privileges_keep_perf,
                                          seccomp_confine_opener, opener_serve},
                    &(struct opener_policy){platform->roots, allows_tasks, .allows_stacks = true});

    if (!err)
        err = privileges_drop_all();
    if (err) {
        opener_stop(opener);
        return err;
    }
    opener->descriptor_limit = descriptor_limit;
    platform->cpu = cpu_model_read(platform->roots.procfs);
    platform->open_event = open_event;
    platform->open_device = open_device;
    platform->opener = opener;
    return 0;
}

void opener_forbid_stacks(const struct opener *opener)
{
    if (opener->socket >= 0)
        ask(opener, &(struct opener_request){.target = FORBID_STACKS}, NO_LEADER);
}

void opener_stop(struct opener *opener)
{
    if (opener->socket >= 0)
        close(opener->socket);
    if (opener->pid > 0) {
        /* It holds no state, and a stopped opener would keep us waiting for ever. */
        kill(opener->pid, SIGKILL);
        /* Nor is one that hangs in the kernel waited for. */
        for (int waited_ms = 0;
             waited_ms < PATIENCE_AT_STOP_MS && waitpid(opener->pid, NULL, WNOHANG) == 0;
             waited_ms++)
            poll(NULL, 0, 1);
    }
    *opener = (struct opener){.socket = -1};
}
