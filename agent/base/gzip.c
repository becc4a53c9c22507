#include "agent/base/gzip.h"

#include <isa-l/igzip_lib.h>

/* ISA-L takes a third of zlib's time, which would be half of a scrape. */
void gzip_in_place(struct buffer *buffer)
{
    /* What does not shrink is stored, in blocks of 64 kB with a header each. */
    size_t most = buffer->size + buffer->size / 1024 + 1024;
    struct buffer packed = {.failed = buffer->failed || most > UINT32_MAX};
    struct isal_zstream stream;

    isal_deflate_stateless_init(&stream);
    stream.gzip_flag = IGZIP_GZIP;
    stream.level = 1;
    stream.next_in = (uint8_t *)buffer->bytes;
    stream.avail_in = (uint32_t)buffer->size;
    stream.next_out = (uint8_t *)buffer_room(&packed, most);
    stream.avail_out = (uint32_t)most;
    packed.failed = !stream.next_out || isal_deflate_stateless(&stream) != COMP_OK;
    packed.size = stream.total_out;
    buffer_free(buffer);
    *buffer = packed;
}
