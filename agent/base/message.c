#include "agent/base/message.h"

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_take(arena, 1, type->sizeof_message);

    if (message)
        protobuf_c_message_init(type, message);
    return message;
}

void *message_append(struct arena *arena, void *array, size_t *count,
                     const ProtobufCMessageDescriptor *type)
{
    void *message = array ? message_new(arena, type) : NULL;

    if (message)
        memcpy((char *)array + (*count)++ * sizeof(message), &message, sizeof(message));
    return message;
}

void *message_array(struct arena *arena, size_t capacity)
{
    return arena_take(arena, capacity, sizeof(void *));
}

void message_pack(struct buffer *buffer, const ProtobufCMessage *message)
{
    char *room = buffer_room(buffer, protobuf_c_message_get_packed_size(message));

    if (room)
        buffer->size += protobuf_c_message_pack(message, (uint8_t *)room);
}

static void *take_within_limit(void *context, size_t size)
{
    struct arena *arena = context;

    return arena->taken + size <= MESSAGE_MAX_UNPACKED_BYTES ? arena_take(arena, 1, size) : NULL;
}

static void leave_to_arena(void *context, void *pointer)
{
    (void)context, (void)pointer;
}

void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t size)
{
    return protobuf_c_message_unpack(
        type, &(ProtobufCAllocator){take_within_limit, leave_to_arena, arena}, size, bytes);
}
