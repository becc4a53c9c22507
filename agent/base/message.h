/* Building protobuf-c messages in an arena, and packing them. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "agent/base/arena.h"
#include "agent/base/buffer.h"

/* An initialised message, or NULL. */
void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type);

/*
 * Appends a new message to a repeated field whose array has the room, and gives the message, or
 * NULL. The array may be NULL, if allocating it failed.
 */
#define MESSAGE_APPEND(arena, parent, field, type)                                                 \
    message_append(arena, (parent)->field, &(parent)->n_##field, &type##__descriptor)
void *message_append(struct arena *arena, void *array, size_t *count,
                     const ProtobufCMessageDescriptor *type);

/* Room for a repeated field of messages or strings. */
void *message_array(struct arena *arena, size_t capacity);

void message_pack(struct buffer *buffer, const ProtobufCMessage *message);
