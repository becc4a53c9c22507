/* The kernel's summary must name the same source as the registers that it was made from. */
#include "tests/unit/test.h"

#include "collectors/perf/data_source.h"

static struct sample decode(uint64_t data_source, bool from_ibs)
{
    struct sample sample = {0};

    data_source_decode(data_source, 300, from_ibs, &sample);
    return sample;
}

TEST(ibs_summaries_of_old_and_new_kernels)
{
    static const struct {
        uint64_t by_kernel[2];
        int op, source;
        bool hitm;
    } rows[] = {
        {{0x5080021, 0x1e05080021}, OP_NONE, SOURCE_UNKNOWN, false},
        {{0x29080142, 0x229080142}, OP_LOAD, SOURCE_L1, false},
        {{0x29080442, 0x429080442}, OP_LOAD, SOURCE_L2, false},
        {{0x29800842, 0x629800842}, OP_LOAD, SOURCE_L3, true},
        {{0x29088042, 0x83629088042}, OP_LOAD, SOURCE_NEAR_CACHE, false},
        {{0x29810042, 0x103629810042}, OP_LOAD, SOURCE_REMOTE_CACHE, true},
        {{0x29081042, 0x1a29081042}, OP_LOAD, SOURCE_LOCAL_DRAM, false},
        {{0x29082042, 0x103a29082042}, OP_LOAD, SOURCE_REMOTE_DRAM, false},
        {{0x103229080002, 0x103229080002}, OP_LOAD, SOURCE_CXL, false},
        {{0x29080024, 0x1e29080024}, OP_STORE, SOURCE_UNKNOWN, false},
        {{0x29808842, 0x81629808842}, OP_LOAD, SOURCE_NODE_CACHE, true},
        {{0x29080242, 0x1829080242}, OP_LOAD, SOURCE_MISS_BUFFER, false},
    };

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(rows); i++) {
        struct sample sample = decode(rows[i / 2].by_kernel[i % 2], true);

        if (sample.op != rows[i / 2].op || sample.source != rows[i / 2].source ||
            sample.hitm != rows[i / 2].hitm ||
            sample.dtlb != (sample.op ? DTLB_L1_HIT : DTLB_NONE) ||
            sample.has_latency != (sample.op == OP_LOAD && sample.source != SOURCE_L1))
            fail_msg("row %zu", i / 2);
    }
}

TEST(pebs_summaries)
{
    assert_true(decode(0x142, false).has_latency);
    assert_int_equal(decode(0x8042, false).source, SOURCE_REMOTE_CACHE);
    assert_int_equal(decode(0x2600000842, false).source, SOURCE_REMOTE_CACHE);
    assert_int_equal(decode(0x600000882, false).source, SOURCE_UNKNOWN); /* an L3 miss */
    assert_int_equal(decode(0x3a00000042, false).source, SOURCE_REMOTE_DRAM);
    assert_int_equal(decode(0x68000142, false).dtlb, DTLB_HIT);
    assert_int_equal(decode(0x148, false).op, OP_PREFETCH);
    assert_int_equal(decode(0, false).op, OP_NONE);
}

RUN_TESTS(CASE(ibs_summaries_of_old_and_new_kernels), CASE(pebs_summaries))
