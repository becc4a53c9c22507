#include "collectors/recording/perf_inflate.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

#include "collectors/base/library.h"

#define LIBRARY "libzstd.so.1"
#define BUFFER_BYTES ((size_t)256 * 1024)
/* 128 MiB, which perf's highest level needs. */
#define MAX_WINDOW_LOG 27

static struct {
    __typeof__(ZSTD_createDCtx) *create;
    __typeof__(ZSTD_DCtx_setParameter) *set;
    __typeof__(ZSTD_decompressStream) *decompress;
    __typeof__(ZSTD_isError) *is_error;
    __typeof__(ZSTD_freeDCtx) *free;
} zstd;

static int begin(struct perf_inflate *inflate, struct recording_reader *reader)
{
    const struct library_function functions[] = {
        {"ZSTD_createDCtx", &zstd.create},
        {"ZSTD_DCtx_setParameter", &zstd.set},
        {"ZSTD_decompressStream", &zstd.decompress},
        {"ZSTD_isError", &zstd.is_error},
        {"ZSTD_freeDCtx", &zstd.free},
    };

    if (!library_load(LIBRARY, functions, ARRAY_LENGTH(functions)))
        return recording_fail(reader, -ENOENT,
                              "it is compressed, and " LIBRARY " cannot be loaded; install the "
                              "package libzstd1 (elsewhere: libzstd)");
    inflate->stream = zstd.create();
    inflate->bytes = malloc(BUFFER_BYTES);
    if (!inflate->stream || !inflate->bytes)
        return -ENOMEM;
    zstd.set(inflate->stream, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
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
    int err = inflate->stream ? 0 : begin(inflate, file->reader);

    /* A full buffer means that the decoder may hold more, even with its input used up. */
    for (bool was_full = false; !err && (in.pos < in.size || was_full);) {
        ZSTD_outBuffer out = {inflate->bytes, BUFFER_BYTES, inflate->size};

        if (zstd.is_error(zstd.decompress(inflate->stream, &out, &in)))
            return -EBADMSG;
        was_full = out.pos == out.size;
        inflate->size = out.pos;
        err = take_whole_records(inflate, file);
    }
    return err;
}

void perf_inflate_free(struct perf_inflate *inflate)
{
    if (inflate->stream)
        zstd.free(inflate->stream);
    free(inflate->bytes);
}
