#include "agent/serve/grpc_output.h"

#include <errno.h>

#include "agent/net/grpc/server.h"
#include "agent/net/limits.h"
#include "agent/serve/stream_cursor.h"
#include "ibs/v1/telemetry.pb-c.h"

static void start_stream(struct call *call, const Ibs__V1__WatchRequest *watch)
{
    const struct telemetry *telemetry = ((const struct grpc_service *)call->context)->context;
    struct stream_request request = {
        watch->run_id, watch->start_case == IBS__V1__WATCH_REQUEST__START_AFTER, watch->after};
    struct feed *feed;
    int err = cursor_open(&feed, telemetry->context, &request, telemetry->stream_limit);

    if (!err)
        call_send_feed(call, feed);
    else if (err == -ERANGE)
        call_finish(call, GRPC_OUT_OF_RANGE, "after: this run has no such window yet");
    else
        call_finish(call, GRPC_RESOURCE_EXHAUSTED,
                    err == -EBUSY ? "too many streams; try again later" : "out of memory");
}

static void on_request(struct call *call, const uint8_t *frame, size_t size)
{
    struct arena arena = {0};
    const Ibs__V1__WatchRequest *request =
        method_unpack_only(call, &arena, &ibs__v1__watch_request__descriptor, frame, size);

    if (request)
        start_stream(call, request);
    arena_free(&arena);
}

const struct grpc_method telemetry_watch_method = {
    .path = WATCH_PATH,
    .handler = {.on_message = on_request, .on_half_close = method_require_request},
    .max_message_bytes = GRPC_MAX_REQUEST_BYTES,
};

struct grpc {
    struct listeners listeners;
    struct telemetry telemetry;
    struct grpc_server *server;
};

static int prepare(void *state, struct output_context *context, struct buffer *problem)
{
    struct grpc *grpc = state;
    bool is_listening =
        output_listen(&grpc->listeners, &context->first_config->grpc_listen, "grpc");

    (void)problem;
    context->has_grpc = grpc->listeners.count > 0;
    return is_listening ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool is_healthy(void *telemetry)
{
    return !agent_problem(((const struct telemetry *)telemetry)->context);
}

static int start(void *state, const struct output_context *context)
{
    struct grpc *grpc = state;

    if (!grpc->listeners.count)
        return 0;

    struct connection_limits limits = connection_limits_now(2);
    struct grpc_server_plan plan = {
        .service = {TELEMETRY_SERVICE, &telemetry_watch_method, &grpc->telemetry, is_healthy},
        .listeners = &grpc->listeners,
        .auth = context->auth,
        .connection_limit = limits.connections,
        .news_fd = publisher_listen(context->publisher),
        .evictions = &context->counters->connections_evicted,
    };

    grpc->telemetry = (struct telemetry){context, limits.streams};
    return plan.news_fd < 0 ? plan.news_fd : grpc_server_start(&grpc->server, &plan);
}

static void stop(void *state)
{
    struct grpc *grpc = state;

    grpc_server_stop(grpc->server);
    listeners_close(&grpc->listeners);
}

const struct output grpc_output = {"grpc", sizeof(struct grpc), NULL, prepare, start, stop};
