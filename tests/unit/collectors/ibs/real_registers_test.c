/* Register values from real hardware must decode to what perf printed beside them. */
#include "tests/unit/test.h"

#include "collectors/host/files.h"
#include "collectors/ibs/decode.h"

struct dump {
    bool is_zen4;
    struct ibs_op_registers op;
    struct ibs_fetch_registers fetch;
    char printed[2048];
};

static uint64_t *register_named(struct dump *dump, const char *name)
{
    const struct {
        const char *name;
        uint64_t *value;
    } registers[] = {
        {"ibs_op_ctl", &dump->op.ctl},
        {"IbsOpRip", &dump->op.rip},
        {"ibs_op_data", &dump->op.data},
        {"ibs_op_data2", &dump->op.data2},
        {"ibs_op_data3", &dump->op.data3},
        {"IbsDCPhysAd", &dump->op.physical},
        {"ibs_fetch_ctl", &dump->fetch.ctl},
        {"IbsFetchLinAd", &dump->fetch.linear},
        {"ic_ibs_ext_ctl", &dump->fetch.extended},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(registers); i++)
        if (strcmp(name, registers[i].name) == 0)
            return registers[i].value;
    return NULL;
}

static struct dump read_dump(const char *name)
{
    const char *folder = getenv("IBS_TEST_DATA");
    FILE *file = file_open("%s/ibs-registers.tsv", folder ? folder : "");
    struct dump dump = {0};
    char line[1024];

    if (!file)
        SKIP();
    while (fgets(line, sizeof(line), file)) {
        char *rest = line, *column[6];

        for (size_t i = 0; i < ARRAY_LENGTH(column); i++)
            column[i] = strsep(&rest, "\t\n");
        if (!column[5] || strcmp(column[0], name) != 0)
            continue;
        dump.is_zen4 = !strstr(column[2], "pre-Zen 4");
        if (register_named(&dump, column[3]))
            *register_named(&dump, column[3]) = strtoull(column[4], NULL, 16);
        snprintf(strchr(dump.printed, '\0'), sizeof(dump.printed) - strlen(dump.printed), " %s",
                 column[5]);
    }
    fclose(file);
    assert_true(dump.printed[0]);
    return dump;
}

/* A field that perf left out is one that this CPU lacks. */
static long printed(const struct dump *dump, const char *field)
{
    char key[64];

    snprintf(key, sizeof(key), " %s ", field);

    const char *at = strstr(dump->printed, key);

    return at ? strtol(at + strlen(key), NULL, 10) : 0;
}

static void assert_trait(const struct sample *sample, enum trait trait, long expected)
{
    assert_int_equal(sample->traits >> trait & 1, expected);
}

static struct sample check_op(const char *name)
{
    struct dump dump = read_dump(name);
    struct sample sample = {0};
    int small_page = printed(&dump, "DcL1TlbHit2M") ? PAGE_2M : PAGE_4K;

    assert_true(
        ibs_decode_op(&dump.op, dump.is_zen4 ? 0xbff : 0x3ff, &(struct ibs_quirks){0}, &sample));
    assert_int_equal(sample.op == OP_LOAD, printed(&dump, "LdOp"));
    assert_int_equal(sample.op == OP_STORE, printed(&dump, "StOp"));
    assert_int_equal(sample.source != SOURCE_L1, printed(&dump, "DcMiss"));
    assert_int_equal(sample.retire_cycles, printed(&dump, "TagToRetCtr"));
    assert_int_equal(sample.latency_cycles, printed(&dump, "DcMissLat"));
    assert_int_equal(sample.tlb_refill_cycles, printed(&dump, "TlbRefillLat"));
    assert_int_equal(sample.dtlb != DTLB_L1_HIT, printed(&dump, "DcL1TlbMiss"));
    assert_int_equal(sample.page_size, printed(&dump, "DcL1TlbHit1G") ? PAGE_1G : small_page);
    assert_int_equal(sample.physical_address, dump.op.physical);
    assert_trait(&sample, TRAIT_MICROCODE, printed(&dump, "Microcode"));
    assert_trait(&sample, TRAIT_BRANCH, printed(&dump, "BrnRet"));
    assert_trait(&sample, TRAIT_LOCKED, printed(&dump, "DcLockedOp"));
    assert_trait(&sample, TRAIT_MISALIGNED, printed(&dump, "DcMisAcc"));
    return sample;
}

TEST(ops_decode_as_perf_printed_them)
{
    struct sample store_miss = check_op("op-1"), store_hit = check_op("op-2"),
                  load = check_op("op-3");

    /* perf prints Data2 for the two stores too, but it describes only loads. */
    assert_int_equal(store_miss.source, SOURCE_UNKNOWN);
    assert_int_equal(store_miss.mode, MODE_KERNEL);
    assert_false(store_hit.hitm);
    assert_int_equal(store_hit.mode, MODE_USER);
    assert_int_equal(load.source, SOURCE_NEAR_CACHE);
    assert_true(load.hitm);
}

static void check_fetch(const char *name)
{
    struct dump dump = read_dump(name);
    struct sample sample = {0};

    assert_true(ibs_decode_fetch(&dump.fetch, dump.is_zen4 ? 0xbff : 0x3ff, &(struct ibs_quirks){0},
                                 &sample));
    assert_int_equal(sample.fetch_result == FETCH_COMPLETED, printed(&dump, "Comp"));
    assert_int_equal(sample.latency_cycles, printed(&dump, "Lat"));
    assert_int_equal(sample.page_size == PAGE_4K, printed(&dump, "L1TlbPgSz") == 4);
    assert_trait(&sample, TRAIT_MISS_L1, printed(&dump, "IcMiss"));
    assert_trait(&sample, TRAIT_MISS_L2, printed(&dump, "L2Miss"));
    assert_trait(&sample, TRAIT_MISS_L3, printed(&dump, "FetchL3Miss"));
    assert_trait(&sample, TRAIT_MISS_OP_CACHE, printed(&dump, "FetchOcMiss"));
    assert_trait(&sample, TRAIT_MISS_ITLB_L1, printed(&dump, "L1TlbMiss"));
    assert_trait(&sample, TRAIT_MISS_ITLB_L2, printed(&dump, "L2TlbMiss"));
}

TEST(fetches_decode_as_perf_printed_them)
{
    check_fetch("fetch-1");
    check_fetch("fetch-2");
}

RUN_TESTS(CASE(ops_decode_as_perf_printed_them), CASE(fetches_decode_as_perf_printed_them))
