/* A gRPC server, on one thread of its own. */
#pragma once

#include "agent/net/auth.h"
#include "agent/net/grpc/methods.h"
#include "agent/net/listen.h"

struct grpc_server;

struct grpc_server_plan {
    struct grpc_service service;
    struct listeners *listeners; /* must outlive the server */
    struct auth *auth;
    unsigned connection_limit;
    int news_fd; /* an eventfd that means "feeds have more", or -1 */
    atomic_uint_fast64_t *evictions;
};

/* Returns 0 or a negative errno. */
int grpc_server_start(struct grpc_server **out, const struct grpc_server_plan *plan);
/* Says GOAWAY, and gives calls a second to end. End their feeds first. Takes NULL. */
void grpc_server_stop(struct grpc_server *server);
