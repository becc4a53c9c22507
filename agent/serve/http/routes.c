#include "agent/serve/http/routes.h"

#include "agent/base/clock.h"
#include "agent/render/status_json.h"
#include "agent/serve/http/page.h"
#include "agent/serve/http/parameters.h"
#include "agent/serve/http/question_routes.h"
#include "agent/serve/http/reply.h"
#include <gnutls/gnutls.h>

static json_t *status_json(const struct http_request *request, const struct snapshot *snapshot)
{
    const struct run_info *run = request->output_context->run;
    struct publisher_range range = publisher_range(request->output_context->publisher);
    json_t *history =
        json_pack("{sI sI sf sI}", "oldest_sequence", (json_int_t)range.oldest, "newest_sequence",
                  (json_int_t)range.newest, "seconds", (double)range.held_ns / NS_PER_SECOND,
                  "bytes", (json_int_t)range.bytes);
    char started[CLOCK_TEXT_SIZE];

    return json_pack(
        "{ss sb ss ss sf sI so so so so}", "version", IBS_VERSION, "replay", run->host.is_replay,
        "run_id", run->id, "started", clock_format(run->start_wall_ns, started), "window_seconds",
        (double)request->config->window_ns / NS_PER_SECOND, "sequence",
        (json_int_t)snapshot->sequence, "history", history, "host",
        status_json_host(&snapshot->totals, &request->config->labels), "collectors",
        status_json_collectors(&snapshot->status), "samplers", status_json_samplers(snapshot));
}

static enum MHD_Result serve_status(const struct http_request *request,
                                    const struct snapshot *snapshot)
{
    struct buffer body = {0};

    const struct output_context *context = request->output_context;
    const char *problem = agent_problem(context);
    json_t *status = context->viewed ? json_pack("{ss so}", "version", IBS_VERSION, "source",
                                                 json_text(context->viewed->name))
                                     : status_json(request, snapshot);

    if (!context->viewed) {
        status = json_put(status, "problem",
                          problem ? json_stringn(problem, strcspn(problem, "\n")) : json_null());
        status =
            json_put(status, "reload_successful", json_boolean(!context->counters->reload_failed));
    }
    json_add_to(&body, status);
    return reply_with_body(
        request->exchange, MHD_HTTP_OK, &body,
        HEADERS("Content-Type", "application/json", "Cache-Control", "no-store"));
}

static enum MHD_Result serve_stream(const struct http_request *request,
                                    const struct snapshot *snapshot)
{
    (void)snapshot;
    return http_streams_serve(request->streams, request->exchange, &request->state->is_stream);
}

static enum MHD_Result serve_healthy(const struct http_request *request,
                                     const struct snapshot *snapshot)
{
    const char *problem = agent_problem(request->output_context);

    (void)snapshot;
    if (problem)
        return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE, problem);
    return reply_with_text(request->exchange, MHD_HTTP_OK, "healthy\n");
}

static enum MHD_Result serve_ready(const struct http_request *request,
                                   const struct snapshot *snapshot)
{
    (void)snapshot;
    if (publisher_range(request->output_context->publisher).ended)
        return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping\n");
    return reply_with_text(request->exchange, MHD_HTTP_OK, "ready\n");
}

static const struct route {
    const char *path;
    enum MHD_Result (*serve)(const struct http_request *request, const struct snapshot *snapshot);
    bool is_probe;
    const char *const *parameters; /* NULL if it has none, and so ignores any */
    bool is_viewed;                /* `view` serves it too */
} routes[] = {
    {"/metrics", .serve = serve_metrics},
    {"/-/healthy", serve_healthy, .is_probe = true},
    {"/-/ready", serve_ready, .is_probe = true},
    {"/v1/status", serve_status, .parameters = NULL, true},
    {"/v1/stream", serve_stream, .parameters = PARAMETERS("run_id", "after")},
    {"/v1/top", serve_top, .parameters = PARAMETERS("by", QUESTION_PARAMETERS, "limit"), true},
    {"/v1/profile", serve_profile,
     .parameters = PARAMETERS(QUESTION_PARAMETERS, "by", "limit", "seconds")},
    {"/v1/summary", serve_summary, .parameters = PARAMETERS(QUESTION_PARAMETERS), true},
    {"/v1/overview", serve_overview,
     .parameters = PARAMETERS("start", "end", "at", "sampler", "host", "windows"), true},
    {"/v1/timeline", serve_timeline,
     .parameters = PARAMETERS("start", "end", "cgroup", "group", "cpu_node", "sampler", "host"),
     true},
    {"/v1/history", serve_history,
     .parameters = PARAMETERS(QUESTION_PARAMETERS, "sum", "compared", "page", "after")},
    {"/v1/diff", serve_diff,
     .parameters = PARAMETERS("by", QUESTION_PARAMETERS, BASELINE_PARAMETERS, "limit"), true},
    {"/v1/explain", serve_explain,
     .parameters = PARAMETERS(QUESTION_PARAMETERS, BASELINE_PARAMETERS, "limit"), true},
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

bool routes_is_open(const struct output_context *context, const char *path)
{
    struct config_ref *config_ref = current_config_get(context->current_config);
    const struct string_list *open = &config_ref->config.open_routes;
    bool is_open = false;

    for (size_t i = 0; i < open->count; i++)
        is_open |= strcmp(open->items[i], find_route(path) ? path : "/") == 0;
    config_ref_unref(config_ref);
    return is_open;
}

static bool has_token(struct MHD_Connection *connection, const char *token)
{
    const char *given = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "X-Ibs-Token");

    return given && strlen(given) == strlen(token) &&
           gnutls_memcmp(given, token, strlen(token)) == 0;
}

enum MHD_Result routes_serve(const struct http_request *request)
{
    const struct route *route = find_route(request->path);
    const struct viewed *viewed = request->output_context->viewed;

    if (!route || (viewed && !route->is_viewed))
        return serve_page(request);
    if (viewed && !has_token(request->exchange->connection, viewed->token))
        return reply_with_text(
            request->exchange, MHD_HTTP_FORBIDDEN,
            "this needs the token; open the URL that `ibs_exporter view` printed\n");

    struct buffer misuse = {0};

    if (route->parameters &&
        !parameters_check(request->exchange->connection, route->parameters, &misuse))
        return reply_with_body(request->exchange, MHD_HTTP_BAD_REQUEST, &misuse,
                               HEADERS("Content-Type", "text/plain; charset=utf-8"));

    if (viewed && viewed->forward)
        return serve_forwarded(request);

    struct snapshot *snapshot = publisher_snapshot(request->output_context->publisher);

    if (!snapshot)
        return reply_with_text(request->exchange, MHD_HTTP_SERVICE_UNAVAILABLE, "starting\n");

    struct config_ref *config_ref = current_config_get(request->output_context->current_config);
    struct http_request configured = *request;

    configured.config = &config_ref->config;

    enum MHD_Result result = route->serve(&configured, snapshot);

    config_ref_unref(config_ref);
    snapshot_unref(snapshot);
    return result;
}
