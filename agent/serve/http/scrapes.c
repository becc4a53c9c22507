#include "agent/serve/http/scrapes.h"

#include "agent/base/clock.h"
#include "agent/base/gzip.h"
#include "agent/serve/http/negotiate.h"
#include "agent/serve/http/routes.h"

#define SHARED_FOR_NS NS_PER_SECOND

static const char *header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->exchange->connection, MHD_HEADER_KIND, name);
}

static struct MHD_Response *encode(const struct http_request *request,
                                   const struct snapshot *snapshot, enum metrics_format format,
                                   bool gzip)
{
    struct agent_figures figures;
    struct metrics_input input =
        agent_metrics_input(request->output_context, request->config, snapshot, &figures);
    struct buffer body = {0};

    metrics_encode(&input, format, &body);
    if (gzip)
        gzip_in_place(&body);
    return reply_prepare(request->exchange, &body,
                         HEADERS("Content-Type", negotiate_content_type(format), "Vary",
                                 "Accept, Accept-Encoding", gzip ? "Content-Encoding" : NULL,
                                 "gzip"));
}

static void forget(struct shared_scrape *shared)
{
    if (shared->response)
        MHD_destroy_response(shared->response);
    shared->response = NULL;
}

enum MHD_Result serve_metrics(const struct http_request *request, const struct snapshot *snapshot)
{
    enum metrics_format format = negotiate_format(header(request, "Accept"));
    bool gzip = negotiate_gzip(header(request, "Accept-Encoding"));
    struct shared_scrape *shared = &request->scrapes->shared[format][gzip];
    int64_t now_ns = clock_now().monotonic_ns;

    pthread_mutex_lock(&request->scrapes->lock);
    if (!request->is_crowded || now_ns - shared->made_ns > SHARED_FOR_NS)
        forget(shared);
    if (!shared->response)
        *shared = (struct shared_scrape){encode(request, snapshot, format, gzip), now_ns};

    enum MHD_Result result =
        shared->response
            ? MHD_queue_response(request->exchange->connection, MHD_HTTP_OK, shared->response)
            : reply_with_text(request->exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, "out of memory\n");

    if (!request->is_crowded)
        forget(shared);
    pthread_mutex_unlock(&request->scrapes->lock);
    return result;
}

void scrapes_free(struct scrapes *scrapes)
{
    for (size_t format = 0; format < ARRAY_LENGTH(scrapes->shared); format++)
        for (size_t gzip = 0; gzip < 2; gzip++)
            forget(&scrapes->shared[format][gzip]);
}
