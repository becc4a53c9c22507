/* Finds whole frames in bytes that come in any pieces. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/base/frame.h"

/* What stock gRPC receivers take, and far above our largest window. */
#define STREAM_MAX_MESSAGE_BYTES ((size_t)4 * 1024 * 1024)

struct deframer {
    size_t limit;
    struct buffer partial; /* not empty if the input has stopped within a frame */
};

/* `frame` includes its header. A result other than 0 ends the feed, and is its result. */
typedef int frame_taker(void *context, const uint8_t *frame, size_t size);

/* Returns 0, -EMSGSIZE as soon as a header claims more than the limit, or -ENOMEM. */
int deframer_feed(struct deframer *deframer, const uint8_t *bytes, size_t size, frame_taker *take,
                  void *context);
void deframer_free(struct deframer *deframer);
