#include "agent/base/frame.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/bytes.h"

static struct frame *frame_new(uint8_t flags, size_t payload_size)
{
    struct frame *frame = malloc(sizeof(*frame) + FRAME_HEADER_SIZE + payload_size);
    uint32_t length = htonl((uint32_t)payload_size);

    if (!frame)
        return NULL;
    atomic_init(&frame->references, 1);
    frame->size = FRAME_HEADER_SIZE + payload_size;
    frame->bytes[0] = flags;
    memcpy(frame->bytes + 1, &length, sizeof(length));
    return frame;
}

struct frame *frame_of_message(const ProtobufCMessage *message)
{
    struct frame *frame = frame_new(0, protobuf_c_message_get_packed_size(message));

    if (frame)
        protobuf_c_message_pack(message, frame->bytes + FRAME_HEADER_SIZE);
    return frame;
}

struct frame *frame_of_bytes(uint8_t flags, const void *payload, size_t size)
{
    struct frame *frame = frame_new(flags, size);

    if (frame)
        memcpy(frame->bytes + FRAME_HEADER_SIZE, payload, size);
    return frame;
}

size_t frame_length(const uint8_t header[FRAME_HEADER_SIZE])
{
    return FRAME_HEADER_SIZE + (size_t)ntohl(load_u32(header + 1));
}

struct frame *frame_ref(struct frame *frame)
{
    atomic_fetch_add(&frame->references, 1);
    return frame;
}

void frame_unref(struct frame *frame)
{
    if (frame && atomic_fetch_sub(&frame->references, 1) == 1)
        free(frame);
}
