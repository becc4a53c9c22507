#include "collectors/ibs/decode.h"

#include "collectors/ibs/registers.h"

#define DATA_SOURCE_IO 7

struct data_source {
    uint8_t local, remote; /* enum memory_source, by the RmtNode bit */
    bool has_line_state;
};

static const struct data_source sources_to_zen3[8] = {
    [2] = {SOURCE_NODE_CACHE, SOURCE_REMOTE_CACHE, true},
    [3] = {SOURCE_LOCAL_DRAM, SOURCE_REMOTE_DRAM, false},
    [4] = {SOURCE_REMOTE_CACHE, SOURCE_REMOTE_CACHE, false},
    [DATA_SOURCE_IO] = {SOURCE_IO, SOURCE_IO, false},
};

static const struct data_source sources_from_zen4[32] = {
    [1] = {SOURCE_L3, SOURCE_L3, true},
    [2] = {SOURCE_NEAR_CACHE, SOURCE_NEAR_CACHE, true},
    [3] = {SOURCE_LOCAL_DRAM, SOURCE_REMOTE_DRAM, false},
    [5] = {SOURCE_REMOTE_CACHE, SOURCE_REMOTE_CACHE, true},
    [6] = {SOURCE_PMEM, SOURCE_PMEM, false},
    [DATA_SOURCE_IO] = {SOURCE_IO, SOURCE_IO, false},
    [8] = {SOURCE_CXL, SOURCE_CXL, false},
};

static const uint8_t page_sizes[4] = {PAGE_4K, PAGE_2M, PAGE_1G, PAGE_NONE};
static const uint8_t page_sizes_erratum_1347[4] = {PAGE_4K, PAGE_16K, PAGE_2M, PAGE_1G};

struct ibs_quirks ibs_quirks_of(const struct cpu_model *cpu)
{
    unsigned zen = cpu_model_zen(cpu);
    struct ibs_quirks quirks = {
        .usual_caps = 0x3ff,
        .before_zen = cpu->family && cpu->family < 0x17,
        .milan_errata = cpu->family == 0x19 && cpu->model <= 0x0f,
        .no_line_state = zen == 3,
        .fetch_needs_address = zen == 6 || cpu->family > 0x1a,
    };

    if (cpu->family >= 0x19 && zen != 3)
        quirks.usual_caps |= CAPS_ZEN4;
    if (cpu->family >= 0x1a)
        quirks.usual_caps |= CAPS_DTLB_PAGE_SIZE;
    return quirks;
}

struct ibs_quirks ibs_quirks_guess(uint32_t caps)
{
    bool to_zen3 = !(caps & CAPS_ZEN4);

    return (struct ibs_quirks){
        .usual_caps = caps,
        .before_zen = to_zen3 && caps != 0x3ff,
        .milan_errata = to_zen3,
        .maybe_milan = to_zen3,
        .no_line_state = to_zen3,
        .fetch_needs_address = caps & CAPS_FETCH_FILTER,
    };
}

static bool has_all(uint64_t value, uint64_t bits)
{
    return (value & bits) == bits;
}

static uint16_t trait_if(uint64_t value, uint64_t bit, enum trait trait)
{
    return (uint16_t)((value & bit) ? BIT(trait) : 0);
}

static uint8_t mode_of(uint64_t address)
{
    return address >> 63 ? MODE_KERNEL : MODE_USER;
}

static void decode_source(uint64_t data2, uint64_t data3, uint32_t caps,
                          const struct ibs_quirks *quirks, struct sample *sample)
{
    bool erratum_1293 =
        quirks->milan_errata && (data3 & (DATA3_SOFTWARE_PREFETCH | DATA3_JOINED_MISS));

    /* Data2 describes loads only; under the erratum it and L2Miss describe nothing. */
    if (erratum_1293 || !(data3 & DATA3_LOAD))
        data2 = 0;

    const struct data_source *from =
        caps & CAPS_ZEN4 ? &sources_from_zen4[DATA2_SOURCE_LOW(data2) | DATA2_SOURCE_HIGH(data2)]
                         : &sources_to_zen3[DATA2_SOURCE_LOW(data2)];

    if (data3 & DATA3_UNCACHEABLE) {
        sample->source = from->local == SOURCE_IO ? SOURCE_IO : SOURCE_UNCACHED;
        return;
    }
    if (!(data3 & DATA3_L1_MISS)) {
        sample->source = SOURCE_L1;
        return;
    }
    if (sample->op == OP_LOAD) {
        sample->has_latency = true;
        sample->latency_cycles = DATA3_MISS_LATENCY(data3);
    }
    if (!(data3 & DATA3_L2_MISS) && !erratum_1293) {
        sample->source = SOURCE_L2;
    } else if (from->local != SOURCE_UNKNOWN) {
        sample->source = data2 & DATA2_REMOTE_NODE ? from->remote : from->local;
        sample->hitm = sample->op == OP_LOAD && from->has_line_state && !quirks->no_line_state &&
                       !(data2 & DATA2_LINE_OWNED);
    } else if (data3 & DATA3_JOINED_MISS) {
        sample->source = SOURCE_MISS_BUFFER;
    }
}

static void decode_dtlb(uint64_t data3, uint32_t caps, struct sample *sample)
{
    bool new_layout = caps & CAPS_DTLB_PAGE_SIZE;

    if (!has_all(data3, DATA3_LINEAR_VALID | (new_layout ? DATA3_PHYSICAL_VALID : 0)))
        return;

    if (new_layout)
        sample->page_size = page_sizes[DATA3_PAGE_SIZE(data3)];
    else if (data3 & DATA3_TLB_HIT_1G)
        sample->page_size = PAGE_1G;
    else
        sample->page_size = data3 & DATA3_TLB_HIT_2M ? PAGE_2M : PAGE_4K;

    if (!(data3 & DATA3_L1_TLB_MISS)) {
        sample->dtlb = DTLB_L1_HIT;
        return;
    }
    sample->dtlb = data3 & DATA3_L2_TLB_MISS ? DTLB_MISS : DTLB_L2_HIT;
    if (!(caps & CAPS_ZEN4) || (data3 & DATA3_PHYSICAL_VALID))
        sample->tlb_refill_cycles = DATA3_TLB_REFILL_LATENCY(data3);
}

static void decode_address(const struct ibs_op_registers *registers, uint32_t caps,
                           uint64_t found_elsewhere, struct sample *sample)
{
    uint64_t needed = DATA3_PHYSICAL_VALID | (caps & CAPS_ZEN4 ? DATA3_LINEAR_VALID : 0);

    if (registers->data3 & DATA3_LINEAR_VALID)
        sample->data_address = registers->linear;
    if (has_all(registers->data3, needed) && registers->physical) {
        sample->physical_address = registers->physical;
    } else if (registers->data3 & DATA3_LINEAR_VALID) {
        sample->physical_address = found_elsewhere;
        sample->address_withheld = true;
    }
}

bool ibs_decode_op(const struct ibs_op_registers *registers, uint32_t caps,
                   const struct ibs_quirks *quirks, struct sample *sample)
{
    uint64_t data = registers->data, data3 = registers->data3;
    uint64_t found_elsewhere = sample->physical_address;

    if (!has_all(registers->ctl, OP_CTL_ENABLED | OP_CTL_VALID))
        return false;
    sample->physical_address = 0;
    sample->code_address = sample->data_address = 0;
    if (!(caps & CAPS_RIP_INVALID) || !(data & OP_DATA_RIP_INVALID)) {
        sample->mode = mode_of(registers->rip);
        sample->code_address = registers->rip;
    }
    if (quirks->before_zen)
        return true;

    sample->retire_cycles = OP_DATA_TAG_TO_RETIRE(data);
    sample->traits = trait_if(data, OP_DATA_MICROCODE, TRAIT_MICROCODE);
    if (data & OP_DATA_BRANCH)
        sample->traits |=
            (uint16_t)(BIT(TRAIT_BRANCH) | trait_if(data, OP_DATA_TAKEN, TRAIT_BRANCH_TAKEN) |
                       trait_if(data, OP_DATA_RETURN, TRAIT_BRANCH_RETURN) |
                       trait_if(data, OP_DATA_MISPREDICTED, TRAIT_BRANCH_MISPREDICT));
    if (!(data3 & (DATA3_LOAD | DATA3_STORE)))
        return true;

    if (data3 & DATA3_SOFTWARE_PREFETCH)
        sample->op = OP_PREFETCH;
    else
        sample->op = data3 & DATA3_LOAD ? OP_LOAD : OP_STORE;
    sample->also_stores = sample->op == OP_LOAD && (data3 & DATA3_STORE);
    sample->traits |= trait_if(data3, DATA3_LOCKED, TRAIT_LOCKED);
    sample->traits |= trait_if(data3, DATA3_MISALIGNED, TRAIT_MISALIGNED);
    decode_source(registers->data2, data3, caps, quirks, sample);
    decode_dtlb(data3, caps, sample);
    decode_address(registers, caps, found_elsewhere, sample);
    return true;
}

static uint16_t fetch_misses(uint64_t ctl, uint32_t caps, const struct ibs_quirks *quirks)
{
    if (quirks->milan_errata) /* 1238 */
        ctl &= ~FETCH_CTL_L1_MISS;
    if (!(ctl & FETCH_CTL_COMPLETE))
        ctl &= ~FETCH_CTL_L2_MISS;
    if (!(caps & CAPS_ZEN4))
        ctl &= ~(FETCH_CTL_OP_CACHE_MISS | FETCH_CTL_L3_MISS);
    return trait_if(ctl, FETCH_CTL_OP_CACHE_MISS, TRAIT_MISS_OP_CACHE) |
           trait_if(ctl, FETCH_CTL_L1_MISS, TRAIT_MISS_L1) |
           trait_if(ctl, FETCH_CTL_L2_MISS, TRAIT_MISS_L2) |
           trait_if(ctl, FETCH_CTL_L3_MISS, TRAIT_MISS_L3) |
           trait_if(ctl, FETCH_CTL_L1_TLB_MISS, TRAIT_MISS_ITLB_L1) |
           trait_if(ctl, FETCH_CTL_L2_TLB_MISS, TRAIT_MISS_ITLB_L2);
}

bool ibs_decode_fetch(const struct ibs_fetch_registers *registers, uint32_t caps,
                      const struct ibs_quirks *quirks, struct sample *sample)
{
    const unsigned signs_of_an_attempt =
        BIT(TRAIT_MISS_L1) | BIT(TRAIT_MISS_ITLB_L1) | BIT(TRAIT_MISS_ITLB_L2);
    uint64_t ctl = registers->ctl;

    if (!has_all(ctl, FETCH_CTL_ENABLED | FETCH_CTL_VALID))
        return false;
    if (quirks->milan_errata && !registers->linear) /* 1197 */
        return false;
    sample->physical_address = 0;
    sample->mode = mode_of(registers->linear);
    if (quirks->before_zen)
        return true;

    bool complete = ctl & FETCH_CTL_COMPLETE, translated = ctl & FETCH_CTL_PHYSICAL_VALID;
    bool results_valid = translated || !quirks->fetch_needs_address;
    uint16_t misses = results_valid ? fetch_misses(ctl, caps, quirks) : 0;

    if (!complete && !translated && !(misses & signs_of_an_attempt)) {
        sample->fetch_result = FETCH_KILLED;
        return true;
    }
    sample->fetch_result = complete ? FETCH_COMPLETED : FETCH_ABORTED;
    sample->address_withheld = complete && !translated;
    sample->traits = misses;
    sample->has_latency = results_valid;
    sample->latency_cycles = results_valid ? FETCH_CTL_LATENCY(ctl) : 0;
    if (translated && !quirks->maybe_milan)
        sample->page_size =
            (quirks->milan_errata ? page_sizes_erratum_1347 : page_sizes)[FETCH_CTL_PAGE_SIZE(ctl)];
    if (complete && (caps & CAPS_FETCH_EXTENDED) && (misses & BIT(TRAIT_MISS_ITLB_L1)))
        sample->tlb_refill_cycles = (uint16_t)registers->extended;
    return true;
}
