/* Registers are spelt in hexadecimal here, so that a wrong bit in registers.h cannot hide. */
#include "tests/unit/test.h"

#include "collectors/ibs/unit.h"

enum {
    ZEN1,
    ZEN2,
    MILAN,
    ZEN3_DESKTOP,
    ZEN4,
    ZEN5,
    ZEN6,
    BULLDOZER
};

static const struct {
    uint32_t family, model, caps;
} cpus[] = {{0x17, 0x01, 0x3ff},
            {0x17, 0x31, 0x3ff},
            {0x19, 0x01, 0x3ff},
            {0x19, 0x21, 0x3ff},
            {0x19, 0x11, 0xbff},
            {0x1a, 0x02, 0x81bff},
            {0x1a, 0x50, 0x9fbff & ~0x400},
            {0x15, 0x02, 0xff}};

static struct ibs_quirks quirks_of(int cpu)
{
    return ibs_quirks_of(&(struct cpu_model){VENDOR_AMD, cpus[cpu].family, cpus[cpu].model});
}

static struct sample decode(int cpu, struct ibs_op_registers registers, uint64_t preset_address)
{
    struct ibs_quirks quirks = quirks_of(cpu);
    struct sample sample = {.physical_address = preset_address};

    registers.ctl = 0x60000;
    assert_true(ibs_decode_op(&registers, cpus[cpu].caps, &quirks, &sample));
    return sample;
}

static struct sample memory_op(int cpu, uint64_t data2, uint64_t data3)
{
    return decode(cpu, (struct ibs_op_registers){.data2 = data2, .data3 = data3}, 0);
}

static struct sample fetch(int cpu, uint64_t ctl, uint64_t extended)
{
    struct ibs_fetch_registers registers = {ctl | 0x3000000000000, 0x401000, extended};
    struct ibs_quirks quirks = quirks_of(cpu);
    struct sample sample = {0};

    assert_true(ibs_decode_fetch(&registers, cpus[cpu].caps, &quirks, &sample));
    return sample;
}

TEST(each_generation_gives_its_sources)
{
    static const struct {
        int cpu;
        uint64_t data2, data3;
        int op, source;
        bool hitm, has_latency;
    } rows[] = {
        {ZEN4, 0x03, 0x160080, OP_NONE, SOURCE_UNKNOWN, false, false},
        {ZEN4, 0x03, 0x160001, OP_LOAD, SOURCE_L1, false, false},
        {ZEN4, 0x01, 0x060081, OP_LOAD, SOURCE_L2, false, true},
        {ZEN4, 0x01, 0x160081, OP_LOAD, SOURCE_L3, true, true},
        {ZEN4, 0x22, 0x160081, OP_LOAD, SOURCE_NEAR_CACHE, false, true},
        {ZEN4, 0x15, 0x160081, OP_LOAD, SOURCE_REMOTE_CACHE, true, true},
        {ZEN4, 0x03, 0x160081, OP_LOAD, SOURCE_LOCAL_DRAM, false, true},
        {ZEN4, 0x0b, 0x160081, OP_LOAD, SOURCE_LOCAL_DRAM, false, true},
        {ZEN4, 0x13, 0x160081, OP_LOAD, SOURCE_REMOTE_DRAM, false, true},
        {ZEN4, 0x04, 0x160081, OP_LOAD, SOURCE_UNKNOWN, false, true},
        {ZEN4, 0x06, 0x160081, OP_LOAD, SOURCE_PMEM, false, true},
        {ZEN4, 0x50, 0x160081, OP_LOAD, SOURCE_CXL, false, true},
        {ZEN4, 0x44, 0x160081, OP_LOAD, SOURCE_UNKNOWN, false, true},
        {ZEN4, 0x07, 0x160081, OP_LOAD, SOURCE_IO, false, true},
        {ZEN4, 0x07, 0x064001, OP_LOAD, SOURCE_IO, false, false},
        {ZEN4, 0x03, 0x164081, OP_LOAD, SOURCE_UNCACHED, false, false},
        {ZEN4, 0x07, 0x164082, OP_STORE, SOURCE_UNCACHED, false, false},
        {ZEN4, 0x00, 0x170081, OP_LOAD, SOURCE_MISS_BUFFER, false, true},
        {ZEN4, 0x00, 0x070081, OP_LOAD, SOURCE_L2, false, true},
        {ZEN4, 0x03, 0x160082, OP_STORE, SOURCE_UNKNOWN, false, false},
        {ZEN4, 0x03, 0x160083, OP_LOAD, SOURCE_LOCAL_DRAM, false, true},
        {ZEN4, 0x01, 0x360081, OP_PREFETCH, SOURCE_L3, false, false},
        {ZEN5, 0x02, 0x160081, OP_LOAD, SOURCE_NEAR_CACHE, true, true},
        {ZEN6, 0x213, 0x160081, OP_LOAD, SOURCE_REMOTE_DRAM, false, true},
        {ZEN1, 0x12, 0x160081, OP_LOAD, SOURCE_REMOTE_CACHE, true, true},
        {ZEN2, 0x02, 0x160081, OP_LOAD, SOURCE_NODE_CACHE, true, true},
        {ZEN2, 0x14, 0x160081, OP_LOAD, SOURCE_REMOTE_CACHE, false, true},
        {ZEN2, 0x01, 0x160081, OP_LOAD, SOURCE_UNKNOWN, false, true},
        {ZEN2, 0x43, 0x160081, OP_LOAD, SOURCE_LOCAL_DRAM, false, true},
        {MILAN, 0x02, 0x160081, OP_LOAD, SOURCE_NODE_CACHE, false, true},
        {MILAN, 0x03, 0x070081, OP_LOAD, SOURCE_MISS_BUFFER, false, true},
        {MILAN, 0x03, 0x170081, OP_LOAD, SOURCE_MISS_BUFFER, false, true},
        {MILAN, 0x03, 0x360081, OP_PREFETCH, SOURCE_UNKNOWN, false, false},
        {ZEN3_DESKTOP, 0x02, 0x160081, OP_LOAD, SOURCE_NODE_CACHE, false, true},
        {ZEN3_DESKTOP, 0x03, 0x170081, OP_LOAD, SOURCE_LOCAL_DRAM, false, true},
        {BULLDOZER, 0x03, 0x060081, OP_NONE, SOURCE_UNKNOWN, false, false},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        struct sample sample = memory_op(rows[i].cpu, rows[i].data2, rows[i].data3 | 0x12c00000000);

        if (sample.op != rows[i].op || sample.source != rows[i].source ||
            sample.hitm != rows[i].hitm || sample.has_latency != rows[i].has_latency ||
            sample.latency_cycles != (rows[i].has_latency ? 300 : 0))
            fail_msg("row %zu: op %d, source %d", i, sample.op, sample.source);
    }
}

TEST(tlb_fields_need_their_valid_bits)
{
    static const struct {
        int cpu;
        uint64_t data3;
        int dtlb, page_size, refill;
    } rows[] = {
        {ZEN2, 0x60001, DTLB_L1_HIT, PAGE_4K, 0},   {ZEN2, 0x60011, DTLB_L1_HIT, PAGE_2M, 0},
        {ZEN2, 0x60021, DTLB_L1_HIT, PAGE_1G, 0},   {ZEN2, 0x60045, DTLB_L2_HIT, PAGE_2M, 9},
        {ZEN2, 0xe0005, DTLB_L2_HIT, PAGE_1G, 9},   {ZEN2, 0x2000d, DTLB_MISS, PAGE_4K, 9},
        {ZEN2, 0x4001d, DTLB_NONE, PAGE_NONE, 0},   {ZEN4, 0x2000d, DTLB_MISS, PAGE_4K, 0},
        {ZEN5, 0x2000d, DTLB_NONE, PAGE_NONE, 0},   {ZEN5, 0xe0045, DTLB_L2_HIT, PAGE_4K, 9},
        {ZEN5, 0x60011, DTLB_L1_HIT, PAGE_2M, 0},   {ZEN5, 0x60021, DTLB_L1_HIT, PAGE_1G, 0},
        {ZEN5, 0x60031, DTLB_L1_HIT, PAGE_NONE, 0}, {ZEN4, 0x6000c, DTLB_NONE, PAGE_NONE, 0},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        struct sample sample = memory_op(rows[i].cpu, 0, rows[i].data3 | UINT64_C(9) << 48);

        if (sample.dtlb != rows[i].dtlb || sample.page_size != rows[i].page_size ||
            sample.tlb_refill_cycles != rows[i].refill)
            fail_msg("row %zu", i);
    }
}

static uint64_t address_of(int cpu, uint64_t data3, uint64_t physical)
{
    return decode(cpu, (struct ibs_op_registers){.data3 = data3, .physical = physical}, 0x5000)
        .physical_address;
}

TEST(stale_addresses_are_ignored_and_blanked_ones_replaced)
{
    assert_int_equal(address_of(ZEN4, 0x60001, 0xf000000001000), 0xf000000001000);
    assert_int_equal(address_of(ZEN2, 0x40001, 0x1000), 0x1000);
    assert_int_equal(address_of(ZEN4, 0x40001, 0x1000), 0);
    assert_int_equal(address_of(ZEN4, 0x60000, 0x1000), 0);
    assert_int_equal(address_of(ZEN4, 0x20001, 0x1000), 0x5000);
    assert_int_equal(address_of(ZEN4, 0x60001, 0), 0x5000);
}

static struct sample plain_op(uint64_t rip, uint64_t data)
{
    return decode(ZEN4, (struct ibs_op_registers){.rip = rip, .data = data}, 0);
}

TEST(branch_bits_need_a_branch_and_mode_a_valid_rip)
{
    assert_int_equal(plain_op(1, 0x1c00000000).traits, 0);
    assert_int_equal(plain_op(1, 0x2400000000).traits,
                     BIT(TRAIT_BRANCH) | BIT(TRAIT_BRANCH_RETURN));
    assert_int_equal(plain_op(1, 0x2800000000).traits, BIT(TRAIT_BRANCH) | BIT(TRAIT_BRANCH_TAKEN));
    assert_int_equal(plain_op(1, 0x3000000000).traits,
                     BIT(TRAIT_BRANCH) | BIT(TRAIT_BRANCH_MISPREDICT));
    assert_int_equal(plain_op(1, 0x12340056).retire_cycles, 0x1234);
    assert_int_equal(plain_op(0x401000, 0).mode, MODE_USER);
    assert_int_equal(plain_op(0xffffffff81000000, 0).mode, MODE_KERNEL);
    assert_int_equal(plain_op(0x401000, 0x4000000000).mode, MODE_UNKNOWN);
    assert_int_equal(memory_op(ZEN4, 0, 0x8101).traits, BIT(TRAIT_LOCKED) | BIT(TRAIT_MISALIGNED));
    assert_int_equal(memory_op(ZEN4, 0, 0x8100).traits, 0);
}

TEST(fetches_follow_their_validity_rules_and_errata)
{
    const unsigned l1 = BIT(TRAIT_MISS_L1), l2 = BIT(TRAIT_MISS_L2), tlb = BIT(TRAIT_MISS_ITLB_L1);
    const unsigned zen4_bits = BIT(TRAIT_MISS_OP_CACHE) | BIT(TRAIT_MISS_L3);
    const struct {
        int cpu;
        uint64_t top; /* bits 63:48 */
        unsigned result, traits, page_size, latency, refill;
    } rows[] = {
        {ZEN4, 0x3400, FETCH_KILLED, 0, PAGE_NONE, 0, 0},
        {ZEN4, 0x0014, FETCH_COMPLETED, 0, PAGE_4K, 7, 0},
        {ZEN4, 0x341c, FETCH_COMPLETED, l1 | l2 | zen4_bits, PAGE_4K, 7, 0},
        {ZEN2, 0x341c, FETCH_COMPLETED, l1 | l2, PAGE_4K, 7, 0},
        {ZEN4, 0x0418, FETCH_ABORTED, l1, PAGE_4K, 7, 0},
        {ZEN4, 0x00a0, FETCH_ABORTED, tlb, PAGE_NONE, 7, 0},
        {ZEN4, 0x01b4, FETCH_COMPLETED, tlb | BIT(TRAIT_MISS_ITLB_L2), PAGE_2M, 7, 5},
        {ZEN4, 0x0074, FETCH_COMPLETED, 0, PAGE_NONE, 7, 0},
        {MILAN, 0x003c, FETCH_COMPLETED, 0, PAGE_16K, 7, 0},
        {MILAN, 0x0074, FETCH_COMPLETED, 0, PAGE_1G, 7, 0},
        {MILAN, 0x0008, FETCH_KILLED, 0, PAGE_NONE, 0, 0},
        {ZEN3_DESKTOP, 0x003c, FETCH_COMPLETED, l1, PAGE_2M, 7, 0},
        {ZEN5, 0x008c, FETCH_COMPLETED, l1 | tlb, PAGE_NONE, 7, 5},
        {ZEN6, 0x008c, FETCH_COMPLETED, 0, PAGE_NONE, 0, 0},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        struct sample sample = fetch(rows[i].cpu, rows[i].top << 48 | UINT64_C(7) << 32, 0xff0005);

        if (sample.fetch_result != rows[i].result || sample.traits != rows[i].traits ||
            sample.page_size != rows[i].page_size || sample.latency_cycles != rows[i].latency ||
            sample.has_latency != (rows[i].latency != 0) ||
            sample.tlb_refill_cycles != rows[i].refill)
            fail_msg("row %zu", i);
    }
}

TEST(registers_without_a_sample_are_refused)
{
    struct ibs_quirks milan = quirks_of(MILAN), zen4 = quirks_of(ZEN4);
    struct ibs_fetch_registers at_zero = {.ctl = 0x17000000000000};
    struct sample sample = {0};

    assert_false(ibs_decode_op(&(struct ibs_op_registers){.ctl = 0x20000}, 0xbff, &zen4, &sample));
    assert_false(ibs_decode_op(&(struct ibs_op_registers){.ctl = 0x40000}, 0xbff, &zen4, &sample));
    assert_false(
        ibs_decode_fetch(&(struct ibs_fetch_registers){BIT64(48), 1}, 0xbff, &zen4, &sample));
    assert_false(ibs_decode_fetch(&at_zero, 0x3ff, &milan, &sample));
    assert_true(ibs_decode_fetch(&at_zero, 0xbff, &zen4, &sample));
}

TEST(generations_have_their_usual_capabilities)
{
    const uint32_t decisive = CAPS_ZEN4 | CAPS_DTLB_PAGE_SIZE;

    for (int cpu = ZEN1; cpu <= ZEN6; cpu++)
        assert_int_equal(quirks_of(cpu).usual_caps & decisive, cpus[cpu].caps & decisive);
}

TEST(a_sampler_is_named_for_its_unit_and_filter)
{
    static const struct {
        struct ibs_settings settings;
        const char *name;
    } rows[] = {
        {{IBS_OP}, "ibs_op"},
        {{IBS_OP, .count_cycles = true, .l3_miss_only = true}, "ibs_op_cycles_l3miss"},
        {{IBS_OP, .min_load_latency = 256}, "ibs_op_ldlat"},
        {{IBS_FETCH, .l3_miss_only = true}, "ibs_fetch_l3miss"},
    };
    struct ibs_quirks quirks = quirks_of(ZEN5);

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        struct sampler_info info = ibs_sampler_info(&rows[i].settings, &quirks, 0x81bff);

        assert_string_equal(info.name, rows[i].name);
    }
}

RUN_TESTS(CASE(each_generation_gives_its_sources), CASE(tlb_fields_need_their_valid_bits),
          CASE(stale_addresses_are_ignored_and_blanked_ones_replaced),
          CASE(branch_bits_need_a_branch_and_mode_a_valid_rip),
          CASE(fetches_follow_their_validity_rules_and_errata),
          CASE(registers_without_a_sample_are_refused),
          CASE(generations_have_their_usual_capabilities),
          CASE(a_sampler_is_named_for_its_unit_and_filter))
