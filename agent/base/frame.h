/* One message of a stream as it goes on the wire, encoded once and shared by reference count. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdatomic.h>

/* gRPC's: a byte of flags, then the length of the rest in four bytes, big-endian. */
#define FRAME_HEADER_SIZE 5
#define FRAME_FLAG_TRAILERS 0x80 /* gRPC-Web */

struct frame {
    atomic_uint references;
    size_t size; /* with the header */
    uint8_t bytes[];
};

/* Each returns NULL if there is no memory. */
struct frame *frame_of_message(const ProtobufCMessage *message);
struct frame *frame_of_bytes(uint8_t flags, const void *payload, size_t size);

/* What a header claims, itself included. */
size_t frame_length(const uint8_t header[FRAME_HEADER_SIZE]);

struct frame *frame_ref(struct frame *frame);
void frame_unref(struct frame *frame);
