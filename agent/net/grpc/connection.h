/* The one gRPC transport, for servers and clients: HTTP/2 over a link. One thread at a time. */
#pragma once

#include "agent/net/grpc/call.h"
#include "agent/net/headers.h"
#include "agent/net/link.h"

struct connection {
    struct link link; /* set it up before connection_start() */
    nghttp2_session *session;
    LIST_HEAD(, call) calls;

    /* A server's, and NULL for a client: a request's headers have all come. */
    void (*on_request)(struct connection *connection, struct call *call);
    void *context;

    int64_t quiet_limit_ns; /* then we ping, and the peer has a little longer to answer */
    int64_t heard_ns;
    bool has_pinged;
    bool is_going_away;
};

bool connection_start(struct connection *connection, int64_t now_ns);
/* Closes every call, and the link. `link.failure` stays. */
void connection_close(struct connection *connection);

/* For a client. NULL if there is no memory. */
struct call *connection_call(struct connection *connection, const struct url *url, const char *path,
                             const struct headers *headers);

/* Reads if `readable`, runs what is due, and writes. False once the connection is over. */
bool connection_work(struct connection *connection, bool readable, int64_t now_ns);
/* What to poll for, and when to work again at the latest. */
short connection_events(const struct connection *connection);
int64_t connection_due_ns(const struct connection *connection);

/* Takes no new calls, and ends when the open ones have and the peer has closed. */
void connection_go_away(struct connection *connection);
