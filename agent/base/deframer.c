#include "agent/base/deframer.h"

#include <errno.h>

#define KEPT_BYTES ((size_t)16 * 1024)

/* As far as the bytes so far tell. */
static size_t frame_size(const struct buffer *partial)
{
    if (partial->size < FRAME_HEADER_SIZE)
        return FRAME_HEADER_SIZE;
    return frame_length((const uint8_t *)partial->bytes);
}

int deframer_feed(struct deframer *deframer, const uint8_t *bytes, size_t size, frame_taker *take,
                  void *context)
{
    struct buffer *partial = &deframer->partial;
    int err = 0;

    while (size && !err) {
        size_t missing = frame_size(partial) - partial->size;
        size_t step = missing < size ? missing : size;

        buffer_add(partial, bytes, step);
        bytes += step;
        size -= step;
        if (partial->failed)
            return -ENOMEM;
        if (frame_size(partial) - FRAME_HEADER_SIZE > deframer->limit)
            return -EMSGSIZE;
        if (partial->size == frame_size(partial)) {
            err = take(context, (const uint8_t *)partial->bytes, partial->size);
            partial->size = 0;
            /* A thousand idle connections must not each keep room for their largest message. */
            if (partial->capacity > KEPT_BYTES)
                buffer_free(partial);
        }
    }
    return err;
}

void deframer_free(struct deframer *deframer)
{
    buffer_free(&deframer->partial);
}
