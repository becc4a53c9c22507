#include "agent/net/grpc/server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/net/clients.h"
#include "agent/net/grpc/connection.h"
#include "agent/net/grpc/dispatch.h"

#define QUIET_LIMIT_NS (60 * NS_PER_SECOND)
#define FAREWELL_NS NS_PER_SECOND
#define ACCEPT_PAUSE_NS (100 * NS_PER_MS)
/* A turn of a collector is long, and a whole fleet dials at once when it restarts. */
#define ACCEPTS_PER_TURN 256

/* The first entries of the poll set. The listeners follow, and then the peers. */
enum {
    WAIT_STOP,
    WAIT_NEWS,
    WAIT_VERDICTS,
    WAIT_LISTENERS
};

struct peer {
    struct connection connection;
    struct client client;
    struct web_settings *settings;
    struct grpc_server *server;
};

struct grpc_server {
    struct grpc_server_plan plan;
    pthread_t thread;
    int stop_fd;
    int64_t end_ns; /* INT64_MAX until it is told to stop */
    int64_t accept_from_ns;
    struct clients clients;
    struct pollfd *waits;
    size_t peer_count;
    size_t peer_limit;
    struct peer *peers[];
};

static void on_request(struct connection *connection, struct call *call)
{
    const struct peer *peer = connection->context;
    const struct grpc_server *server = peer->server;

    if (peer->settings && peer->settings->config.client_auth == CLIENT_AUTH_REQUIRE_AND_VERIFY)
        call->certified = connection->link.tls;
    if (server->end_ns == INT64_MAX)
        grpc_dispatch(call, &server->plan.service, server->plan.auth, clock_now().monotonic_ns);
    else
        call_finish(call, GRPC_UNAVAILABLE, "the server is stopping");
}

static void drop_peer(struct grpc_server *server, size_t index)
{
    struct peer *peer = server->peers[index];

    server->peers[index] = server->peers[--server->peer_count];
    clients_remove(&server->clients, &peer->client);
    connection_close(&peer->connection);
    web_settings_unref(peer->settings);
    free(peer);
}

/* False if nobody was waiting, or there is no room. */
static bool accept_peer(struct grpc_server *server, int listener, int64_t now_ns)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    struct peer *peer =
        fd >= 0 && server->peer_count < server->peer_limit ? malloc(sizeof(*peer)) : NULL;

    /* Out of descriptors, the listener would stay readable and we would spin. */
    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED)
        server->accept_from_ns = now_ns + ACCEPT_PAUSE_NS;
    if (!peer) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    *peer = (struct peer){
        .connection = {.on_request = on_request, .context = peer, .quiet_limit_ns = QUIET_LIMIT_NS},
        .settings = auth_settings(server->plan.auth),
        .server = server,
    };
    server->peers[server->peer_count++] = peer;
    *server->plan.evictions += clients_add(&server->clients, &peer->client, fd);

    struct link *link = &peer->connection.link;

    if (!link_accept(link, fd, auth_has_tls(server->plan.auth)) ||
        (link->tls && !web_settings_secure(peer->settings, link->tls)) ||
        !connection_start(&peer->connection, now_ns))
        drop_peer(server, server->peer_count - 1);
    return true;
}

/* At the limit it takes only one, since each evicts another that may not have had its turn. */
static void accept_peers(struct grpc_server *server, int listener, int64_t now_ns)
{
    for (unsigned i = 0; i < ACCEPTS_PER_TURN && accept_peer(server, listener, now_ns); i++)
        if (server->peer_count >= server->plan.connection_limit)
            break;
}

static void stop_call(struct call *call)
{
    if (call->handler && call->handler->on_stop)
        call->handler->on_stop(call);
    /* A stream ends by itself, after the last window. */
    if (call->feed)
        call_resume(call);
    else
        call_finish(call, GRPC_UNAVAILABLE, "the server is stopping");
}

/* Returns true if the peer holds a call that has passed authentication, and so must not be evicted.
 */
static bool visit_calls(struct peer *peer, const bool *happened, int64_t now_ns)
{
    const struct grpc_server_plan *plan = &peer->server->plan;
    bool is_busy = false;
    struct call *call;

    LIST_FOREACH (call, &peer->connection.calls, link) {
        if (happened[WAIT_STOP])
            stop_call(call);
        else if (happened[WAIT_VERDICTS] && call->is_dispatched && !call->handler &&
                 !call->is_finishing)
            grpc_dispatch(call, &plan->service, plan->auth, now_ns);
        else if (happened[WAIT_NEWS] && call->feed)
            call_resume(call);
        is_busy |= call->handler == &plan->service.method->handler && call->message_count;
    }
    return is_busy;
}

static bool serve_peer(struct peer *peer, short events, const bool *happened, int64_t now_ns)
{
    static const bool nothing[WAIT_LISTENERS] = {false};
    struct connection *connection = &peer->connection;

    visit_calls(peer, happened, now_ns);
    if (happened[WAIT_STOP])
        connection_go_away(connection);
    if (!events && !nghttp2_session_want_write(connection->session) &&
        now_ns < connection_due_ns(connection))
        return true;
    if (!connection_work(connection, events & ~POLLOUT, now_ns))
        return false;
    if (nghttp2_session_get_last_proc_stream_id(connection->session))
        clients_mark(&peer->server->clients, &peer->client,
                     visit_calls(peer, nothing, now_ns) ? CLIENT_BUSY : CLIENT_IDLE);
    return true;
}

static void wait_for_work(struct grpc_server *server)
{
    const struct listeners *listeners = server->plan.listeners;
    bool is_stopping = server->end_ns != INT64_MAX,
         is_paused = clock_ms_until(server->accept_from_ns) > 0;
    int64_t due_ns = is_paused && !is_stopping ? server->accept_from_ns : server->end_ns;
    struct pollfd *wait = server->waits;

    *wait++ = (struct pollfd){.fd = server->stop_fd, .events = POLLIN};
    *wait++ = (struct pollfd){.fd = server->plan.news_fd, .events = POLLIN};
    *wait++ =
        (struct pollfd){.fd = auth_listener(server->plan.auth, AUTH_FOR_GRPC), .events = POLLIN};
    for (size_t i = 0; i < listeners->count; i++)
        *wait++ = (struct pollfd){.fd = is_stopping || is_paused ? -1 : listeners->fds[i],
                                  .events = POLLIN};
    for (size_t i = 0; i < server->peer_count; i++) {
        const struct connection *connection = &server->peers[i]->connection;
        int64_t peer_due_ns = connection_due_ns(connection);

        *wait++ =
            (struct pollfd){.fd = connection->link.fd, .events = connection_events(connection)};
        due_ns = peer_due_ns < due_ns ? peer_due_ns : due_ns;
    }
    poll(server->waits, (nfds_t)(wait - server->waits), clock_ms_until(due_ns));
}

static void *serve(void *context)
{
    struct grpc_server *server = context;
    const struct listeners *listeners = server->plan.listeners;
    const struct pollfd *peer_waits = server->waits + WAIT_LISTENERS + listeners->count;

    pthread_setname_np(pthread_self(), "grpc");
    while (server->end_ns == INT64_MAX || (server->peer_count && clock_ms_until(server->end_ns))) {
        bool happened[WAIT_LISTENERS];
        eventfd_t count;

        wait_for_work(server);

        int64_t now_ns = clock_now().monotonic_ns;

        for (unsigned i = 0; i < WAIT_LISTENERS; i++)
            happened[i] =
                server->waits[i].revents && eventfd_read(server->waits[i].fd, &count) == 0;
        if (happened[WAIT_STOP])
            server->end_ns = now_ns + FAREWELL_NS;
        /* Downwards, because dropping a peer moves the last one into its place. */
        for (size_t i = server->peer_count; i-- > 0;)
            if (!serve_peer(server->peers[i], peer_waits[i].revents, happened, now_ns))
                drop_peer(server, i);
        for (size_t i = 0; !happened[WAIT_STOP] && i < listeners->count; i++)
            if (server->waits[WAIT_LISTENERS + i].revents)
                accept_peers(server, listeners->fds[i], now_ns);
    }
    while (server->peer_count)
        drop_peer(server, server->peer_count - 1);
    return NULL;
}

static void free_server(struct grpc_server *server)
{
    if (server->stop_fd >= 0)
        close(server->stop_fd);
    clients_free(&server->clients);
    free(server->waits);
    free(server);
}

int grpc_server_start(struct grpc_server **out, const struct grpc_server_plan *plan)
{
    size_t peer_limit = plan->connection_limit + CLIENT_NEWCOMERS;
    struct grpc_server *server = calloc(1, sizeof(*server) + peer_limit * sizeof(struct peer *));

    if (!server)
        return -ENOMEM;
    server->plan = *plan;
    server->peer_limit = peer_limit;
    server->end_ns = INT64_MAX;
    clients_init(&server->clients, plan->connection_limit);
    server->waits =
        calloc(WAIT_LISTENERS + plan->listeners->count + peer_limit, sizeof(*server->waits));
    server->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    int err = !server->waits || server->stop_fd < 0
                  ? -errno
                  : -pthread_create(&server->thread, NULL, serve, server);

    if (err)
        free_server(server);
    else
        *out = server;
    return err;
}

void grpc_server_stop(struct grpc_server *server)
{
    if (!server)
        return;
    eventfd_write(server->stop_fd, 1);
    pthread_join(server->thread, NULL);
    free_server(server);
}
