#include "agent/serve/http/server.h"

#include <errno.h>
#include <gnutls/abstract.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "agent/net/auth.h"
#include "agent/net/clients.h"
#include "agent/serve/http/host_check.h"
#include "agent/serve/http/reply.h"
#include "agent/serve/http/routes.h"

#define CONTENT_TOO_LARGE 413 /* libmicrohttpd renamed it in 0.9.74 */
/* Longer than the usual scrape intervals, so that Prometheus keeps its connection. */
#define IDLE_SECONDS 150U
/* For a request's headers and the response's. A sign-on proxy's cookie of 8 kB is held twice. */
#define CONNECTION_BYTES ((size_t)32 * 1024)
/* What a client that never reads can hold of the kernel's memory. */
#define UNSENT_BYTES (32 * 1024)

struct http_server {
    const struct output_context *output_context;
    bool is_local;
    struct auth *auth; /* NULL if it is local */
    struct parking parking;
    struct http_streams streams;
    struct scrapes scrapes;
    struct worker worker;
    struct clients clients;
    size_t daemon_count;
    struct MHD_Daemon *daemons[];
};

struct visitor {
    struct client client;
    struct request_state state;
    struct web_settings *settings; /* those of its TLS session */
    bool is_past_limit;            /* its latest request, of `rate_limit` */
};

static struct visitor *visitor_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The daemon's own TLS settings are fixed at its start, and it never verifies a client. */
static struct visitor *welcome(struct http_server *server, struct MHD_Connection *connection)
{
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct auth *auth = server->auth;
    struct visitor *visitor = calloc(1, sizeof(*visitor));
    bool is_safe = visitor != NULL;

    if (visitor && auth_has_tls(auth)) {
        visitor->settings = auth_settings(auth);
        is_safe = web_settings_secure(
            visitor->settings,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
    }
    if (!is_safe)
        shutdown(fd, SHUT_RDWR);
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_BYTES}, sizeof(int));
    if (visitor && clients_add(&server->clients, &visitor->client, fd))
        server->output_context->counters->connections_evicted++;
    return visitor;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;
    struct visitor *visitor = *state;

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *state = welcome(server, connection);
    } else if (visitor) {
        clients_remove(&server->clients, &visitor->client);
        web_settings_unref(visitor->settings);
        free(visitor);
    }
}

static void on_completed(void *context, struct MHD_Connection *connection, void **seen,
                         enum MHD_RequestTerminationCode code)
{
    struct http_server *server = context;
    struct visitor *visitor = visitor_of(connection);

    (void)seen;
    (void)code;
    if (!visitor)
        return;
    if (visitor->state.capture.id)
        minutes_end_capture(server->output_context->minutes, visitor->state.capture.id);
    buffer_free(&visitor->state.job.body);
    visitor->state = (struct request_state){0};
    clients_mark(&server->clients, &visitor->client, CLIENT_IDLE);
}

/* While the password is undecided the connection is parked, and the daemon then asks again. */
static enum admission admit(struct http_server *server, struct MHD_Connection *connection)
{
    const char *authorization =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");

    pthread_mutex_lock(&server->parking.lock);

    enum admission admission = auth_admit(server->auth, authorization);

    if (admission == UNDECIDED &&
        !parking_park(&server->parking, &visitor_of(connection)->state.parked, connection,
                      FOR_VERDICT))
        admission = OVERLOADED;
    pthread_mutex_unlock(&server->parking.lock);
    return admission;
}

static enum MHD_Result serve(struct http_server *server, const struct exchange *exchange,
                             const char *path, enum client_kind client)
{
    struct visitor *visitor = visitor_of(exchange->connection);

    clients_mark(&server->clients, &visitor->client, CLIENT_BUSY);

    enum MHD_Result result = routes_serve(&(struct http_request){
        server->output_context, &server->streams, &server->scrapes, &server->worker,
        clients_are_crowded(&server->clients), exchange, path, client, &visitor->state, NULL});

    if (!visitor->state.is_stream &&
        !MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_SUSPENDED)
             ->suspended)
        server->output_context->counters->connections_evicted +=
            clients_mark_reading(&server->clients, &visitor->client, clock_now().monotonic_ns);
    return result;
}

static enum MHD_Result answer(struct http_server *server, const struct exchange *exchange,
                              const char *path, bool is_read)
{
    struct visitor *visitor = visitor_of(exchange->connection);
    bool is_probe = routes_is_probe(path);
    bool is_open = is_probe || routes_is_open(server->output_context, path);
    enum admission admission = is_open ? ADMITTED : admit(server, exchange->connection);
    enum client_kind client = server->is_local ? CLIENT_LOCAL : CLIENT_ANONYMOUS;

    if (!is_open && auth_authenticates(server->auth, visitor->settings))
        client = CLIENT_AUTHENTICATED;
    if (admission == UNDECIDED)
        return MHD_YES;
    if (admission == REFUSED)
        return reply_with_text(exchange, MHD_HTTP_UNAUTHORIZED, "a user and password are needed\n");
    if (admission == OVERLOADED)
        return reply_with_text(exchange, MHD_HTTP_TOO_MANY_REQUESTS,
                               "too many passwords are waiting to be checked\n");
    if (!is_read)
        return reply_with_text(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");
    if (!is_probe && client == CLIENT_ANONYMOUS &&
        !host_is_allowed(server->output_context, exchange->connection))
        return reply_with_text(exchange, MHD_HTTP_FORBIDDEN,
                               "the Host header names another host; if a proxy of yours sent it, "
                               "add the name to web.allowed_hosts\n");
    return serve(server, exchange, path, client);
}

static bool has_body(struct MHD_Connection *connection)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

    return (length && length[strspn(length, "0")]) ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **seen)
{
    struct http_server *server = context;

    (void)version;
    (void)upload;
    (void)upload_size;
    if (!visitor_of(connection))
        return MHD_NO;
    /* A proxy that strips a prefix without its slash leaves two. */
    while (path[0] == '/' && path[1] == '/')
        path++;
    /* Answering the first call would close the connection. */
    if (!*seen && !has_body(connection)) {
        *seen = server;
        visitor_of(connection)->is_past_limit =
            !routes_is_probe(path) && !auth_has_room(server->auth, clock_now().monotonic_ns);
        return MHD_YES;
    }

    struct web_settings *settings = auth_settings(server->auth);
    struct exchange exchange = {connection, settings ? &settings->config.headers : NULL};
    bool is_read = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    enum MHD_Result result;

    if (*seen && visitor_of(connection)->is_past_limit)
        result = reply_with_text(&exchange, MHD_HTTP_TOO_MANY_REQUESTS,
                                 "that is past the rate_limit of the web configuration\n");
    else if (*seen)
        result = answer(server, &exchange, path, is_read);
    else
        result =
            reply_with_text(&exchange, is_read ? CONTENT_TOO_LARGE : MHD_HTTP_METHOD_NOT_ALLOWED,
                            "use GET, without a body\n");
    web_settings_unref(settings);
    return result;
}

/* Never called, since each session gets its own credentials, but the daemon insists on some. */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *issuers, int issuer_count,
                          const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
                          gnutls_pcert_st **chain, unsigned *length, gnutls_privkey_t *key)
{
    (void)session, (void)issuers, (void)issuer_count, (void)algorithms, (void)algorithm_count;
    (void)chain, (void)length, (void)key;
    return -1;
}

/* poll, not epoll: with TLS, libmicrohttpd's epoll loop spins through every slow handshake. */
static struct MHD_Daemon *start_daemon(struct http_server *server, int fd)
{
    bool has_tls = auth_has_tls(server->auth);

    /* clang-format off */
    return MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | (has_tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_CONNECTION_LIMIT, server->clients.limit + CLIENT_NEWCOMERS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        has_tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, no_certificate,
        MHD_OPTION_END);
    /* clang-format on */
}

int http_server_start(struct http_server **out, const struct output_context *output_context,
                      struct listeners *listeners, struct connection_limits limits, bool is_local)
{
    struct http_server *server =
        calloc(1, sizeof(*server) + listeners->count * sizeof(struct MHD_Daemon *));

    if (!server)
        return -ENOMEM;
    server->output_context = output_context;
    server->is_local = is_local;
    server->auth = is_local ? NULL : output_context->auth;
    server->scrapes = (struct scrapes){.lock = PTHREAD_MUTEX_INITIALIZER};
    clients_init(&server->clients, limits.connections);
    server->streams = (struct http_streams){output_context, &server->parking, limits.streams,
                                            PTHREAD_COND_INITIALIZER, 0};

    int err = parking_open(&server->parking, publisher_listen(output_context->publisher),
                           auth_listener(server->auth, AUTH_FOR_HTTP));

    if (!err)
        err =
            worker_open(&server->worker, output_context, is_local ? "local-worker" : "http-worker");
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
    parking_close(&server->parking);
    worker_close(&server->worker);
    http_streams_finish(&server->streams);
    for (size_t i = 0; i < server->daemon_count; i++)
        MHD_stop_daemon(server->daemons[i]);
    scrapes_free(&server->scrapes);
    clients_free(&server->clients);
    free(server);
}
