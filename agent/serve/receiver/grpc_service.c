#include "agent/serve/receiver/grpc_service.h"

#include "agent/serve/receiver/receiver.h"

static struct receiver *receiver_of(const struct call *call)
{
    return ((const struct grpc_service *)call->context)->context;
}

static void take(struct call *call, const Ibs__V1__StreamMessage *message, const uint8_t *frame,
                 size_t size)
{
    Ibs__V1__PublishResponse answer = IBS__V1__PUBLISH_RESPONSE__INIT;
    struct run *run = call->state;
    bool is_first = !run, is_good = receiver_take(receiver_of(call), &run, 0, message, frame, size);

    call->state = run;
    if (!is_good) {
        call_finish(call, GRPC_INVALID_ARGUMENT, "expected a host with a run_id first");
    } else if (run && is_first) {
        answer.last_sequence = run->last_sequence;
        call_send(call, &answer.base);
    }
}

static void on_message(struct call *call, const uint8_t *frame, size_t size)
{
    struct arena arena = {0};
    const Ibs__V1__StreamMessage *message =
        method_unpack(call, &arena, &ibs__v1__stream_message__descriptor, frame, size);

    if (message)
        take(call, message, frame, size);
    arena_free(&arena);
}

static void on_close(struct call *call)
{
    receiver_release(receiver_of(call), call->state);
}

const struct grpc_method collector_publish_method = {
    .path = PUBLISH_PATH,
    .handler = {.on_message = on_message, .on_half_close = method_finish, .on_close = on_close},
    .max_message_bytes = STREAM_MAX_MESSAGE_BYTES,
};
