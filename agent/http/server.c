#include "agent/http/server.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/http/reply.h"
#include "agent/http/routes.h"
#include "agent/net/clients.h"

/* Longer than the usual scrape intervals, so that Prometheus keeps its connection. */
#define IDLE_SECONDS 150U
/* For a request's headers and the response's. */
#define CONNECTION_BYTES ((size_t)16 * 1024)
/* A newcomer has to be accepted before anyone can give way to it. */
#define NEWCOMERS 4

struct http_server {
    struct outlook *outlook;
    struct http_streams *streams;
    struct clients clients;
    size_t daemon_count;
    struct MHD_Daemon *daemons[];
};

static void mark(struct http_server *server, struct MHD_Connection *connection,
                 enum client_state state)
{
    struct client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

    if (client)
        clients_mark(&server->clients, client, state);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

        *client = malloc(sizeof(struct client));
        if (*client && clients_add(&server->clients, *client, fd))
            server->outlook->counters.connections_evicted++;
    } else if (*client) {
        clients_remove(&server->clients, *client);
        free(*client);
    }
}

static void on_completed(void *context, struct MHD_Connection *connection, void **seen,
                         enum MHD_RequestTerminationCode code)
{
    (void)seen;
    (void)code;
    mark(context, connection, CLIENT_IDLE);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **seen)
{
    struct http_server *server = context;

    (void)version;
    (void)upload;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return reply_with_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
    /* Answering the first call would close the connection. A body is read and ignored. */
    if (!*seen || *upload_size) {
        *seen = server;
        *upload_size = 0;
        return MHD_YES;
    }
    mark(server, connection, CLIENT_BUSY);
    return routes_serve(&(struct http_request){server->outlook, server->streams, connection, path});
}

/* poll, not epoll: with TLS, libmicrohttpd's epoll loop spins through every slow handshake. */
static struct MHD_Daemon *start_daemon(struct http_server *server, int fd)
{
    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, server->clients.limit + NEWCOMERS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_END);
    /* clang-format on */
}

int http_server_start(struct http_server **out, struct outlook *outlook,
                      struct listeners *listeners, struct connection_limits limits)
{
    struct http_server *server =
        calloc(1, sizeof(*server) + listeners->count * sizeof(struct MHD_Daemon *));

    if (!server)
        return -ENOMEM;
    server->outlook = outlook;
    clients_init(&server->clients, limits.connections);

    int err = http_streams_start(&server->streams, outlook, limits.streams);

    for (size_t i = 0; !err && i < listeners->count; i++) {
        errno = ENOMEM;
        server->daemons[i] = start_daemon(server, listeners->fds[i]);
        /* Whether a daemon that failed has closed the socket depends on where it failed. */
        listeners->fds[i] = -1;
        if (server->daemons[i])
            server->daemon_count++;
        else
            err = -errno;
    }
    if (err)
        http_server_stop(server);
    else
        *out = server;
    return err;
}

void http_server_stop(struct http_server *server)
{
    if (!server)
        return;
    http_streams_finish(server->streams);
    for (size_t i = 0; i < server->daemon_count; i++)
        MHD_stop_daemon(server->daemons[i]);
    http_streams_free(server->streams);
    clients_free(&server->clients);
    free(server);
}
