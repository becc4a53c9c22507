#include <errno.h>

#include "agent/net/grpc/methods.h"
#include "ibs/v1/telemetry.pb-c.h"

static void start_stream(struct call *call, const Ibs__V1__WatchRequest *watch)
{
    const struct telemetry *telemetry = ((const struct grpc_service *)call->context)->context;
    struct stream_request request = {
        watch->run_id, watch->start_case == IBS__V1__WATCH_REQUEST__START_AFTER, watch->after};
    int err =
        cursor_open(&call->cursor, telemetry->output_context, &request, telemetry->stream_limit);

    if (!err)
        call_send_cursor(call);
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
