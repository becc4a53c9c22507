/* The compressed records of a perf.data file: one zstd stream, whose own records may span them. */
#pragma once

#include "collectors/recording/perf_file.h"

struct perf_inflate {
    struct ZSTD_DCtx_s *stream;
    uint8_t *bytes;
    size_t size; /* of the record that is not whole yet */
};

/* Starts from a zeroed struct. Returns 0, -EBADMSG for damage, or another negative errno. */
int perf_inflate_take(struct perf_inflate *inflate, struct perf_file *file, const uint8_t *packed,
                      size_t packed_size);
void perf_inflate_free(struct perf_inflate *inflate);
