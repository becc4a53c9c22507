#include "agent/base/gzip.h"

/* Each returns the size of what it wrote to `out`, or 0. */
#ifdef IBS_HAS_ISAL
#include <isa-l/igzip_lib.h>

/* ISA-L takes a third of zlib's time, which would be half of a scrape. */
static size_t compress_once(const struct buffer *in, uint8_t *out, uint32_t room)
{
    struct isal_zstream stream;

    isal_deflate_stateless_init(&stream);
    stream.gzip_flag = IGZIP_GZIP;
    stream.level = 1;
    stream.next_in = (uint8_t *)in->bytes;
    stream.avail_in = (uint32_t)in->size;
    stream.next_out = out;
    stream.avail_out = room;
    return isal_deflate_stateless(&stream) == COMP_OK ? stream.total_out : 0;
}
#else
#include <zlib.h>

#define WITH_GZIP_HEADER 16
#define USUAL_MEMORY_LEVEL 8

static size_t compress_once(const struct buffer *in, uint8_t *out, uint32_t room)
{
    z_stream stream = {(uint8_t *)in->bytes, (uInt)in->size, .next_out = out, .avail_out = room};

    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                     USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return 0;

    size_t size = deflate(&stream, Z_FINISH) == Z_STREAM_END ? stream.total_out : 0;

    deflateEnd(&stream);
    return size;
}
#endif

void gzip_in_place(struct buffer *buffer)
{
    /* What does not shrink is stored, in blocks with a header each. */
    size_t most = buffer->size + buffer->size / 1024 + 1024;
    struct buffer packed = {.failed = buffer->failed || most > UINT32_MAX};
    uint8_t *room = (uint8_t *)buffer_room(&packed, most);

    packed.size = room ? compress_once(buffer, room, (uint32_t)most) : 0;
    packed.failed = !packed.size;
    buffer_free(buffer);
    *buffer = packed;
}
