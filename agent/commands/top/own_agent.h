/* An agent that `top` starts for itself where none runs. It stores nothing, and listens on no port.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

struct own_agent {
    pid_t pid; /* 0 for none */
    char folder[32], socket_path[PATH_MAX];
};

/* Waits for its socket. Call it before dropping privileges. Returns 0 or a negative errno. */
int own_agent_start(struct own_agent *agent);
/* Takes a zeroed one too. */
void own_agent_stop(struct own_agent *agent);
