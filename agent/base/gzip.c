#include "agent/base/gzip.h"

#include <zlib.h>

#define GZIP_WINDOW_BITS (15 + 16)
#define MEMORY_LEVEL 8

void gzip_in_place(struct buffer *buffer)
{
    z_stream stream = {.next_in = (Bytef *)buffer->bytes, .avail_in = (uInt)buffer->size};
    struct buffer packed = {.failed = true};

    if (!buffer->failed && deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                                        MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK) {
        packed.failed = false;
        stream.avail_out = (uInt)deflateBound(&stream, buffer->size);
        stream.next_out = (Bytef *)buffer_room(&packed, stream.avail_out);
        packed.failed = !stream.next_out || deflate(&stream, Z_FINISH) != Z_STREAM_END;
        packed.size = stream.total_out;
        deflateEnd(&stream);
    }
    buffer_free(buffer);
    *buffer = packed;
}
