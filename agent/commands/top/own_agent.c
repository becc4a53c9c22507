#include "agent/commands/top/own_agent.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/config.h"

#define WAIT_STEP_US 20000
#define WAIT_STEPS 1000

/* In a session of its own it gets none of the terminal's signals, so it ends only with us. */
static _Noreturn void become_agent(const char *folder)
{
    int null = open("/dev/null", O_RDWR);
    char flag[64];

    snprintf(flag, sizeof(flag), "--control.socket=%s/control", folder);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    execl("/proc/self/exe", "ibs_exporter", flag, "--storage.path=off",
          "--web.listen-address=", (char *)NULL);
    _exit(EXIT_FAILURE);
}

int own_agent_start(struct own_agent *agent)
{
    *agent = (struct own_agent){.folder = "/tmp/ibs_exporter-top.XXXXXX"};
    if (!mkdtemp(agent->folder))
        return -errno;
    snprintf(agent->socket_path, sizeof(agent->socket_path), "%s/control" CONFIG_QUERY_SUFFIX,
             agent->folder);

    pid_t pid = fork();

    if (pid < 0)
        return -errno;
    if (!pid)
        become_agent(agent->folder);
    agent->pid = pid;
    for (int step = 0; step < WAIT_STEPS; step++) {
        usleep(WAIT_STEP_US);
        if (access(agent->socket_path, F_OK) == 0)
            return 0;
        if (waitpid(pid, NULL, WNOHANG) == pid) {
            agent->pid = 0;
            return -ECHILD;
        }
    }
    return -ETIMEDOUT;
}

void own_agent_stop(struct own_agent *agent)
{
    if (agent->pid && kill(agent->pid, SIGTERM) == 0)
        waitpid(agent->pid, NULL, 0);
    if (agent->folder[0])
        rmdir(agent->folder);
}
