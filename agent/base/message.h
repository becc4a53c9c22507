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

/* Two bytes on the wire can unpack to hundreds, so the size of a message is no bound by itself. */
#define MESSAGE_MAX_UNPACKED_BYTES ((size_t)64 * 1024 * 1024)

/* NULL if it is malformed or past that limit. Its strings may hold any bytes. */
void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *bytes,
                     size_t size);
