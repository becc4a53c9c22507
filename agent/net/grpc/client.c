#include "agent/net/grpc/client.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "agent/base/clock.h"

#define PROXY_HINT "; behind nginx, set client_max_body_size 0"

struct client {
    const struct client_plan *plan;
    struct connection connection;
    struct call *call; /* NULL once it has closed */
    struct client_result result;
};

static void on_message(struct call *call, const uint8_t *frame, size_t size)
{
    const struct client *client = call->state;

    call->deadline_ns = 0;
    client->plan->on_message(call, frame, size);
}

static const char *status_meaning(enum grpc_status status)
{
    switch (status) {
    case GRPC_OK:
        return "the server ended the call";
    case GRPC_UNAVAILABLE:
        return "the server is stopping or unavailable";
    case GRPC_UNAUTHENTICATED:
    case GRPC_PERMISSION_DENIED:
        return "the credentials were refused";
    case GRPC_ALREADY_EXISTS:
        return "another agent is connected under this host's name";
    case GRPC_UNIMPLEMENTED:
        return "the server does not have this service";
    case GRPC_RESOURCE_EXHAUSTED:
        return "the server is at a limit";
    default:
        return "the call failed";
    }
}

/* The server's own message is left out, because it may echo our headers. */
static void on_close(struct call *call)
{
    struct client *client = call->state;
    struct client_result *result = &client->result;
    const char *status = call->headers[HEADER_STATUS],
               *http_status = call->headers[HEADER_HTTP_STATUS];

    client->call = NULL;
    if (status) {
        enum grpc_status code = (enum grpc_status)strtol(status, NULL, 10);

        result->is_refused = code == GRPC_UNAUTHENTICATED || code == GRPC_PERMISSION_DENIED ||
                             code == GRPC_UNIMPLEMENTED || code == GRPC_OUT_OF_RANGE;
        snprintf(result->failure, sizeof(result->failure), "%s (gRPC status %d)",
                 status_meaning(code), code);
    } else if (http_status && strcmp(http_status, "200") != 0) {
        result->is_refused = link_is_refusal(strtol(http_status, NULL, 10));
        snprintf(result->failure, sizeof(result->failure), "HTTP status %s%s", http_status,
                 strcmp(http_status, "413") == 0 ? PROXY_HINT : "");
    } else if (call->message && call->status != GRPC_OK) {
        snprintf(result->failure, sizeof(result->failure), "%s", call->message);
    } else if (call->feed && http_status && !client->connection.link.failure[0]) {
        snprintf(result->failure, sizeof(result->failure), "the call was reset" PROXY_HINT);
    }
}

static bool start(struct client *client)
{
    static const struct call_handler handler = {.on_message = on_message, .on_close = on_close};
    const struct client_plan *plan = client->plan;
    struct connection *connection = &client->connection;

    if (!link_dial(&connection->link, plan->url, plan->tls, plan->stop_fd) ||
        !connection_start(connection, clock_now().monotonic_ns))
        return false;
    client->call = connection_call(connection, plan->url, plan->path, plan->headers);
    if (!client->call)
        return link_fail(&connection->link, "out of memory");
    client->call->state = client;
    client->call->deadline_ns = clock_now().monotonic_ns + plan->answer_limit_ns;
    call_accept(client->call, &handler, plan->context, STREAM_MAX_MESSAGE_BYTES);
    plan->on_start(client->call);
    return true;
}

/* A call that we have given up may not even get its reset out. */
static bool is_over(const struct call *call)
{
    return !call || call->peer_has_ended || call_is_abandoned(call);
}

static void run(struct client *client)
{
    const struct client_plan *plan = client->plan;
    struct connection *connection = &client->connection;
    int64_t end_ns = INT64_MAX;
    bool readable = false;

    while (connection_work(connection, readable, clock_now().monotonic_ns) &&
           !is_over(client->call) && clock_ms_until(end_ns)) {
        struct pollfd waits[] = {
            {.fd = connection->link.fd, .events = connection_events(connection)},
            {.fd = end_ns == INT64_MAX ? plan->stop_fd : -1, .events = POLLIN},
            {.fd = plan->news_fd, .events = POLLIN}};
        int64_t due_ns = connection_due_ns(connection);
        eventfd_t count;

        poll(waits, ARRAY_LENGTH(waits), clock_ms_until(due_ns < end_ns ? due_ns : end_ns));
        readable = waits[0].revents & ~POLLOUT;
        if (waits[1].revents)
            end_ns = clock_now().monotonic_ns + plan->farewell_ns;
        if (waits[2].revents && eventfd_read(plan->news_fd, &count) == 0)
            call_resume(client->call);
    }
}

struct client_result client_run(const struct client_plan *plan)
{
    struct client client = {.plan = plan, .connection.quiet_limit_ns = plan->quiet_limit_ns};
    const struct link *link = &client.connection.link;

    if (start(&client))
        run(&client);
    connection_close(&client.connection);
    client.result.is_refused |= link->is_refused;
    if (!client.result.failure[0])
        snprintf(client.result.failure, sizeof(client.result.failure), "%s",
                 link->failure[0] ? link->failure : "the call broke off; is this a gRPC port?");
    return client.result;
}
