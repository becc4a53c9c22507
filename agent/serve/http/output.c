#include "agent/serve/http/output.h"

#include "agent/serve/http/server.h"

struct http {
    struct listeners listeners;
    struct http_server *server;
};

static int prepare(void *state, struct output_context *context, struct buffer *problem)
{
    struct http *http = state;

    (void)problem;
    return output_listen(&http->listeners, &context->first_config->web_listen, "http")
               ? EXIT_SUCCESS
               : EXIT_FAILURE;
}

static int start(void *state, const struct output_context *context)
{
    struct http *http = state;

    if (!http->listeners.count)
        return 0;
    return http_server_start(&http->server, context, &http->listeners,
                             connection_limits_now(context->has_grpc ? 2 : 1), false);
}

static void stop(void *state)
{
    struct http *http = state;

    http_server_stop(http->server);
    listeners_close(&http->listeners);
}

const struct output http_output = {"http", sizeof(struct http), NULL, prepare, start, stop};
