#include "agent/opener/opener.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/opener/passing.h"
#include "agent/opener/privileges.h"
#include "agent/opener/serve.h"

#define PATIENCE_STEPS 10
#define PATIENCE_STEP_MS 1000

static uint64_t raise_soft_limit(__rlimit_resource_t resource)
{
    struct rlimit limit = {0};

    getrlimit(resource, &limit);

    struct rlimit raised = {limit.rlim_max, limit.rlim_max};

    return setrlimit(resource, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

/* In short steps, so that time in which we were stopped too does not count against it. */
static bool answers_in_time(int socket)
{
    for (int step = 0; step < PATIENCE_STEPS; step++)
        if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, PATIENCE_STEP_MS) > 0)
            return true;
    return false;
}

static int receive_descriptor(int socket)
{
    int32_t error;
    int fd;

    if (passing_receive(socket, &error, sizeof(error), &fd) != sizeof(error))
        return -EPIPE;
    if (error)
        return -error;
    /* With our table full, the kernel delivers the message without its descriptor. */
    return fd < 0 ? -EMFILE : fd;
}

static int ask(const struct opener *opener, const struct opener_request *request, int leader)
{
    if (!passing_send(opener->socket, request, sizeof(*request), leader))
        return -errno;

    /* Its death shows on the socket, and ends the agent. */
    if (!answers_in_time(opener->socket))
        kill(opener->pid, SIGKILL);

    int fd = receive_descriptor(opener->socket);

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

static _Noreturn void become_opener(int socket, const struct opener_policy *policy)
{
    /* These often go to the whole process group, and the main process decides when we end. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGQUIT, SIG_IGN);
    prctl(PR_SET_NAME, "ibs_opener");
    if (privileges_keep_perf())
        _exit(EXIT_FAILURE);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(opener_serve(socket, policy));
}

int opener_start(struct opener *opener, struct platform *platform, bool allows_tasks)
{
    int pair[2];

    *opener = (struct opener){.socket = -1, .descriptor_limit = raise_soft_limit(RLIMIT_NOFILE)};
    raise_soft_limit(RLIMIT_MEMLOCK);
    platform->privileges = privileges_read();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
        return -errno;

    opener->socket = pair[0];
    opener->pid = fork();
    if (opener->pid == 0) {
        close(pair[0]);
        become_opener(pair[1], &(struct opener_policy){platform->roots, allows_tasks});
    }

    int err = opener->pid < 0 ? -errno : privileges_drop_all();

    close(pair[1]);
    if (err) {
        opener_stop(opener);
        return err;
    }
    platform->cpu = cpu_model_read(platform->roots.procfs);
    platform->open_event = open_event;
    platform->open_device = open_device;
    platform->opener = opener;
    return 0;
}

void opener_stop(struct opener *opener)
{
    if (opener->socket >= 0)
        close(opener->socket);
    if (opener->pid > 0) {
        /* It holds no state, and a stopped opener would keep us waiting for ever. */
        kill(opener->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(opener->pid, NULL, 0));
    }
    *opener = (struct opener){.socket = -1};
}
