#include "agent/watch/collector.h"

#include "agent/watch/receiver.h"

static void take(struct call *call, const Ibs__V1__StreamMessage *message, const uint8_t *frame,
                 size_t size)
{
    struct receiver *receiver = ((const struct grpc_service *)call->context)->context;
    Ibs__V1__PublishResponse answer = IBS__V1__PUBLISH_RESPONSE__INIT;
    struct run *run = call->state;

    if (!receiver_take(receiver, &run, 0, message, frame, size)) {
        call_finish(call, GRPC_INVALID_ARGUMENT,
                    "expected a host with a run_id first, within the limit on runs");
    } else if (run && !call->state) {
        answer.last_sequence = run->last_sequence;
        call_send(call, &answer.base);
    }
    call->state = run;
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

const struct grpc_method collector_publish_method = {
    .path = PUBLISH_PATH,
    .handler = {.on_message = on_message, .on_half_close = method_finish},
    .max_message_bytes = STREAM_MAX_MESSAGE_BYTES,
};
