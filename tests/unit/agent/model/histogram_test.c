#include "tests/unit/test.h"

#include "agent/model/histogram.h"

/* The definition: the least i with value^8 <= 2^i. */
static unsigned slow_bucket(uint32_t value)
{
    count_t power = 1;
    unsigned bucket = 0;

    for (int i = 0; i < 8; i++)
        power *= value;
    while (bucket < 128 && power > (count_t)1 << bucket)
        bucket++;
    return bucket;
}

TEST(every_value_falls_in_its_schema_3_bucket)
{
    assert_int_equal(histogram_cell(0), HISTOGRAM_ZERO);
    for (uint32_t value = 1; value <= UINT16_MAX; value++)
        assert_int_equal(histogram_cell(value), HISTOGRAM_FIRST + slow_bucket(value));
    assert_int_equal(histogram_cell(65536), HISTOGRAM_FIRST + 128);
    assert_int_equal(histogram_cell(UINT32_MAX), HISTOGRAM_FIRST + 128);
}

TEST(classic_buckets_equal_a_direct_count)
{
    static const uint32_t bounds[] = {32,  64,  128,  256,  362,  430, 512,
                                      608, 724, 1024, 1448, 2048, 4096};
    count_t histogram[HISTOGRAM_CELLS] = {0}, classic[HISTOGRAM_CLASSIC_COUNT];
    count_t expected[ARRAY_LENGTH(bounds)] = {0}, count = 0, sum = 0;
    uint64_t seed = 3;

    for (int i = 0; i < 100000; i++) {
        uint32_t value = random_below(&seed, 1 << random_below(&seed, 17));
        uint64_t weight = random_next(&seed);

        histogram_add(histogram, value, weight);
        count += weight;
        sum += (count_t)weight * value;
        for (size_t b = 0; b < ARRAY_LENGTH(bounds); b++)
            expected[b] += value <= bounds[b] ? weight : 0;
    }
    assert_true(histogram_cumulate(histogram, classic) == count &&
                histogram_count(histogram) == count);
    assert_true(histogram[HISTOGRAM_SUM] == sum);
    assert_memory_equal(classic, expected, sizeof(expected));
    for (size_t b = 0; b < ARRAY_LENGTH(bounds); b++)
        assert_int_equal(histogram_edges[histogram_classic[b]], bounds[b]);
}

RUN_TESTS(CASE(every_value_falls_in_its_schema_3_bucket),
          CASE(classic_buckets_equal_a_direct_count))
