#include "agent/commands/agent_link.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/base/unix_socket.h"

int agent_link_use_socket(struct agent_link *link, const char *path)
{
    int connection = unix_socket_connect(path, SOCK_STREAM);
    struct stat status;

    if (connection < 0)
        return connection;
    close(connection);
    if (geteuid() == 0 && (stat(path, &status) || (status.st_uid != 0 && setgid(status.st_gid))))
        return -errno;
    link->socket_path = path;
    return 0;
}

struct fetch_reply agent_link_get(struct agent_link *link, const char *path, int64_t timeout_ns,
                                  struct buffer *body)
{
    if (!link->socket_path)
        return agent_client_get(&link->client, path, timeout_ns, body);

    int connection = unix_socket_connect(link->socket_path, SOCK_STREAM);
    struct fetch_reply reply = {0};

    if (connection < 0) {
        snprintf(reply.failure, sizeof(reply.failure), "cannot connect to the agent: %s",
                 strerror(-connection));
        return reply;
    }
    reply = agent_socket_get(connection, path, timeout_ns, body);
    close(connection);
    return reply;
}
