#include "agent/net/grpc/methods.h"

void *method_unpack(struct call *call, struct arena *arena, const ProtobufCMessageDescriptor *type,
                    const uint8_t *frame, size_t size)
{
    void *message =
        message_unpack(arena, type, frame + FRAME_HEADER_SIZE, size - FRAME_HEADER_SIZE);

    if (!message)
        call_finish(call, GRPC_INTERNAL, "a message is malformed");
    return message;
}

void *method_unpack_only(struct call *call, struct arena *arena,
                         const ProtobufCMessageDescriptor *type, const uint8_t *frame, size_t size)
{
    if (call->message_count == 1)
        return method_unpack(call, arena, type, frame, size);
    call_finish(call, GRPC_UNIMPLEMENTED, "this method takes one request");
    return NULL;
}

void method_require_request(struct call *call)
{
    if (!call->message_count)
        call_finish(call, GRPC_UNIMPLEMENTED, "this method takes one request");
}

void method_finish(struct call *call)
{
    call_finish(call, GRPC_OK, "");
}
