/* /metrics. A crowd shares one response, so that clients who never read cost no encoding each. */
#pragma once

#include "agent/render/metrics/metrics.h"
#include "agent/serve/http/reply.h"

struct scrapes {
    pthread_mutex_t lock;
    struct shared_scrape {
        struct MHD_Response *response; /* NULL for none */
        int64_t made_ns;
    } shared[FORMAT_PROTOBUF + 1][2]; /* by format, and then by whether it is compressed */
};

struct http_request;

enum MHD_Result serve_metrics(const struct http_request *request, const struct snapshot *snapshot);
void scrapes_free(struct scrapes *scrapes);
