/* What each path answers. No route changes what is measured. */
#pragma once

#include "agent/serve/http/scrapes.h"
#include "agent/serve/http/streams.h"
#include "agent/serve/http/worker.h"

/* What lasts as long as a request, through each time that it is served. */
struct request_state {
    struct parked parked;
    struct profile_capture {
        uint64_t id; /* 0 for none */
        int64_t end_ns;
    } capture;
    struct job job;
    bool is_stream;
};

enum client_kind {
    CLIENT_ANONYMOUS,
    CLIENT_AUTHENTICATED,
    CLIENT_LOCAL /* root or the agent's group, through the socket for questions */
};

struct http_request {
    const struct output_context *output_context;
    struct http_streams *streams;
    struct scrapes *scrapes;
    struct worker *worker;
    bool is_crowded; /* many clients have not read their answers yet */
    const struct exchange *exchange;
    const char *path;
    enum client_kind client;
    struct request_state *state;
    const struct config *config; /* routes_serve() sets it for the route */
};

enum MHD_Result routes_serve(const struct http_request *request);

/* A probe needs no password. */
bool routes_is_probe(const char *path);
/* Nor does a route in web.open_routes. There, "/" stands for all files of the page. */
bool routes_is_open(const struct output_context *context, const char *path);
