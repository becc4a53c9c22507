#include "tests/unit/test.h"

#include <zlib.h>

#include "agent/base/gzip.h"

#define LARGEST 1000000

static void assert_round_trip(const uint8_t *bytes, size_t size)
{
    static uint8_t unpacked[LARGEST];
    struct buffer buffer = {0};

    buffer_add(&buffer, bytes, size);
    gzip_in_place(&buffer);
    assert_false(buffer.failed);

    z_stream state = {(uint8_t *)buffer.bytes, (uInt)buffer.size, .next_out = unpacked,
                      .avail_out = sizeof(unpacked)};

    assert_int_equal(inflateInit2(&state, MAX_WBITS + 16), Z_OK); /* gzip's header */
    assert_int_equal(inflate(&state, Z_FINISH), Z_STREAM_END);
    inflateEnd(&state);
    assert_int_equal(state.total_out, size);
    assert_memory_equal(unpacked, bytes, size);
    buffer_free(&buffer);
}

TEST(any_size_survives_whether_or_not_it_shrinks)
{
    static const size_t sizes[] = {0, 1, 7, 4096, 65535, 65536, 65537, LARGEST};
    static uint8_t bytes[LARGEST];
    uint64_t seed = 1;

    for (uint64_t values = 1; values <= 256; values *= 16) {
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = (uint8_t)random_below(&seed, values);
        for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++)
            assert_round_trip(bytes, sizes[i]);
    }
}

RUN_TESTS(CASE(any_size_survives_whether_or_not_it_shrinks))
