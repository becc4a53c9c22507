#include "agent/serve/http/local_output.h"

#include <limits.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "agent/base/unix_socket.h"
#include "agent/serve/http/server.h"

#define MAX_LOCAL_CONNECTIONS 8

struct local {
    char path[PATH_MAX]; /* "" unless the socket is ours */
    struct http_server *server;
};

/* It binds only now, so that an agent which cannot start leaves the sockets of another alone. */
static int start(void *state, const struct output_context *context)
{
    struct local *local = state;

    if (!context->control_socket)
        return 0;
    snprintf(local->path, sizeof(local->path), "%s" CONFIG_QUERY_SUFFIX, context->control_socket);

    int fd = unix_socket_listen(local->path, SOCK_STREAM);

    if (fd < 0) {
        log_at(LOG_WARN, "no socket for questions, so `report` will miss the open minute", "path",
               local->path, "cause", strerror(-fd), "fix",
               "set --control.socket to a free path that the agent's user may write");
        local->path[0] = '\0';
        return 0;
    }

    int err = http_server_start(
        &local->server, context, &(struct listeners){&fd, 1},
        (struct connection_limits){MAX_LOCAL_CONNECTIONS, MAX_CONNECTIONS / 2}, true);

    if (fd >= 0)
        close(fd);
    return err;
}

static void stop(void *state)
{
    struct local *local = state;

    if (local->path[0])
        unlink(local->path);
    http_server_stop(local->server);
}

const struct output local_output = {"local", sizeof(struct local), .start = start, .stop = stop};
