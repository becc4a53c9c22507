#include "agent/http/routes.h"

#include "agent/base/gzip.h"
#include "agent/http/negotiate.h"
#include "agent/http/page.h"
#include "agent/http/reply.h"
#include "agent/http/status_json.h"
#include "agent/http/top.h"

static const char *header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->exchange->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result serve_metrics(const struct http_request *request,
                                     const struct snapshot *snapshot)
{
    enum metrics_format format = negotiate_format(header(request, "Accept"));
    bool gzip = negotiate_gzip(header(request, "Accept-Encoding"));
    struct agent_figures figures;
    struct metrics_input input =
        metrics_input_of(request->outlook, request->config, snapshot, &figures);
    struct buffer body = {0};

    metrics_encode(&input, format, &body);
    if (gzip)
        gzip_in_place(&body);
    return reply_with_body(request->exchange, MHD_HTTP_OK, &body,
                           HEADERS("Content-Type", negotiate_content_type(format), "Vary",
                                   "Accept, Accept-Encoding", gzip ? "Content-Encoding" : NULL,
                                   "gzip"));
}

static enum MHD_Result serve_status(const struct http_request *request,
                                    const struct snapshot *snapshot)
{
    struct buffer body = {0};

    json_add_to(&body, status_json(request->outlook, request->config, snapshot));
    return reply_with_body(request->exchange, MHD_HTTP_OK, &body,
                           HEADERS("Content-Type", "application/json"));
}

static enum MHD_Result serve_stream(const struct http_request *request,
                                    const struct snapshot *snapshot)
{
    (void)snapshot;
    return http_streams_serve(request->streams, request->exchange);
}

static enum MHD_Result serve_healthy(const struct http_request *request,
                                     const struct snapshot *snapshot)
{
    (void)snapshot;
    if (!outlook_is_healthy(request->outlook))
        return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                               "windows have stopped closing\n");
    return reply_with_text(request->exchange, MHD_HTTP_OK, "healthy\n");
}

static enum MHD_Result serve_ready(const struct http_request *request,
                                   const struct snapshot *snapshot)
{
    (void)snapshot;
    if (board_range(&request->outlook->board).ended)
        return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping\n");
    return reply_with_text(request->exchange, MHD_HTTP_OK, "ready\n");
}

static const struct route {
    const char *path;
    enum MHD_Result (*serve)(const struct http_request *request, const struct snapshot *snapshot);
    bool is_probe;
} routes[] = {
    {"/metrics", serve_metrics, false},    {"/-/healthy", serve_healthy, true},
    {"/-/ready", serve_ready, true},       {"/v1/status", serve_status, false},
    {"/v1/stream", serve_stream, false},   {"/v1/top", serve_top, false},
    {"/v1/profile", serve_profile, false},
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < ARRAY_LENGTH(routes); i++)
        if (strcmp(path, routes[i].path) == 0)
            return &routes[i];
    return NULL;
}

bool routes_is_probe(const char *path)
{
    const struct route *route = find_route(path);

    return route && route->is_probe;
}

enum MHD_Result routes_serve(const struct http_request *request)
{
    const struct route *route = find_route(request->path);

    if (!route)
        return serve_page(request);

    struct snapshot *snapshot = board_snapshot(&request->outlook->board);

    if (!snapshot)
        return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "starting\n");

    struct edition *edition = editions_current(&request->outlook->editions);
    struct http_request configured = *request;

    configured.config = &edition->config;

    enum MHD_Result result = route->serve(&configured, snapshot);

    edition_unref(edition);
    snapshot_unref(snapshot);
    return result;
}
