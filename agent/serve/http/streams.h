/* GET /v1/stream: the stream in gRPC-Web frames over HTTP/1.1. */
#pragma once

#include "agent/serve/http/parking.h"
#include "agent/serve/http/reply.h"
#include "agent/serve/output_context.h"

struct http_streams {
    const struct output_context *output_context;
    struct parking *parking;
    unsigned limit;
    pthread_cond_t closed; /* these two go with the parking's lock */
    unsigned open_count;
};

enum MHD_Result http_streams_serve(struct http_streams *streams, const struct exchange *exchange,
                                   bool *is_open);

/* Once the publisher has ended, gives the clients a moment to read the last window. */
void http_streams_finish(struct http_streams *streams);
