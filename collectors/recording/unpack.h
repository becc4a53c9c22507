/* Takes fields from bytes whose sizes cannot be trusted. Past the end, all read as 0 or "". */
#pragma once

#include <stdbool.h>

#include "collectors/base/bytes.h"

struct unpack {
    const uint8_t *at;
    size_t left;
    bool overrun;
};

/* NULL if there are not that many. */
static inline const uint8_t *unpack_bytes(struct unpack *unpack, uint64_t size)
{
    unpack->overrun |= size > unpack->left;
    if (unpack->overrun)
        return NULL;
    unpack->at += size;
    unpack->left -= size;
    return unpack->at - size;
}

static inline uint32_t unpack_u32(struct unpack *unpack)
{
    const uint8_t *at = unpack_bytes(unpack, sizeof(uint32_t));

    return at ? load_u32(at) : 0;
}

static inline uint64_t unpack_u64(struct unpack *unpack)
{
    const uint8_t *at = unpack_bytes(unpack, sizeof(uint64_t));

    return at ? load_u64(at) : 0;
}

/* perf's strings: a length, then that many bytes, padded with at least one NUL. */
static inline const char *unpack_string(struct unpack *unpack)
{
    uint32_t size = unpack_u32(unpack);
    const uint8_t *at = unpack_bytes(unpack, size);

    return at && memchr(at, '\0', size) ? (const char *)at : "";
}
