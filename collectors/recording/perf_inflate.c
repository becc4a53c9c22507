#include "collectors/recording/perf_inflate.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

#define BUFFER_BYTES ((size_t)256 * 1024)
/* 128 MiB, which perf's highest level needs. */
#define MAX_WINDOW_LOG 27

static int begin(struct perf_inflate *inflate)
{
    inflate->stream = ZSTD_createDCtx();
    inflate->bytes = malloc(BUFFER_BYTES);
    if (!inflate->stream || !inflate->bytes)
        return -ENOMEM;
    ZSTD_DCtx_setParameter(inflate->stream, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return 0;
}

static int take_whole_records(struct perf_inflate *inflate, struct perf_file *file)
{
    size_t at = 0;
    int err = 0;

    while (!err && inflate->size - at >= RECORD_HEADER_SIZE) {
        size_t size = record_size(inflate->bytes + at);

        if (size < RECORD_HEADER_SIZE)
            return -EBADMSG;
        if (size > inflate->size - at)
            break;
        err = perf_record_take(file, inflate->bytes + at, size);
        at += size;
    }
    inflate->size -= at;
    memmove(inflate->bytes, inflate->bytes + at, inflate->size);
    return err;
}

int perf_inflate_take(struct perf_inflate *inflate, struct perf_file *file, const uint8_t *packed,
                      size_t packed_size)
{
    ZSTD_inBuffer in = {packed, packed_size, 0};
    int err = inflate->stream ? 0 : begin(inflate);

    /* A full buffer means that the decoder may hold more, even with its input used up. */
    for (bool was_full = false; !err && (in.pos < in.size || was_full);) {
        ZSTD_outBuffer out = {inflate->bytes, BUFFER_BYTES, inflate->size};

        if (ZSTD_isError(ZSTD_decompressStream(inflate->stream, &out, &in)))
            return -EBADMSG;
        was_full = out.pos == out.size;
        inflate->size = out.pos;
        err = take_whole_records(inflate, file);
    }
    return err;
}

void perf_inflate_free(struct perf_inflate *inflate)
{
    ZSTD_freeDCtx(inflate->stream);
    free(inflate->bytes);
}
