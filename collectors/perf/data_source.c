#include "collectors/perf/data_source.h"

#include <linux/perf_event.h>

#define FIELD(value, name, width)                                                                  \
    ((unsigned)((value) >> PERF_MEM_##name##_SHIFT) & (BIT(width) - 1))

/* Newer than some kernel headers that we build with. */
#define HOPS(value) ((value) >> 43 & 7)
#define UNTIMED_BY_IBS (BIT(SOURCE_L1) | BIT(SOURCE_UNCACHED) | BIT(SOURCE_IO))
enum {
    HOPS_SAME_NODE = 1
};
enum {
    NUMBER_L2_MISS_BUFFER = 5,
    NUMBER_UNCACHED = 8,
    NUMBER_CXL = 9,
    NUMBER_IO = 10
};

static enum memory_source by_number(unsigned number, bool is_remote, bool is_near)
{
    switch (number) {
    case PERF_MEM_LVLNUM_L1:
        return SOURCE_L1;
    case PERF_MEM_LVLNUM_L2:
        return SOURCE_L2;
    case PERF_MEM_LVLNUM_L3:
        return is_remote ? SOURCE_REMOTE_CACHE : SOURCE_L3;
    case PERF_MEM_LVLNUM_L4:
    case PERF_MEM_LVLNUM_ANY_CACHE:
        if (is_near)
            return is_remote ? SOURCE_NEAR_CACHE : SOURCE_NODE_CACHE;
        return is_remote ? SOURCE_REMOTE_CACHE : SOURCE_UNKNOWN;
    case PERF_MEM_LVLNUM_LFB:
    case NUMBER_L2_MISS_BUFFER:
        return SOURCE_MISS_BUFFER;
    case PERF_MEM_LVLNUM_RAM:
        return is_remote ? SOURCE_REMOTE_DRAM : SOURCE_LOCAL_DRAM;
    case NUMBER_UNCACHED:
        return SOURCE_UNCACHED;
    case NUMBER_IO:
        return SOURCE_IO;
    default:
        return SOURCE_UNKNOWN;
    }
}

/* The level bits come before the level's number, which IBS leaves at 0 up to Linux 6.5. */
static enum memory_source source_of(uint64_t data_source, bool from_ibs)
{
    unsigned level = FIELD(data_source, LVL, 14), number = FIELD(data_source, LVLNUM, 4);
    bool is_remote = FIELD(data_source, REMOTE, 1);
    const struct {
        unsigned bits;
        enum memory_source source;
    } levels[] = {
        {PERF_MEM_LVL_UNC, SOURCE_UNCACHED},
        {PERF_MEM_LVL_IO, SOURCE_IO},
        {PERF_MEM_LVL_L1, SOURCE_L1},
        {PERF_MEM_LVL_LFB, SOURCE_MISS_BUFFER},
        {PERF_MEM_LVL_L2, SOURCE_L2},
        {PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1, SOURCE_NODE_CACHE},
        {PERF_MEM_LVL_L3, is_remote ? SOURCE_REMOTE_CACHE : SOURCE_L3},
        {PERF_MEM_LVL_REM_CCE1, from_ibs ? SOURCE_NEAR_CACHE : SOURCE_REMOTE_CACHE},
        {PERF_MEM_LVL_REM_CCE2, SOURCE_REMOTE_CACHE},
        {PERF_MEM_LVL_LOC_RAM, SOURCE_LOCAL_DRAM},
        {PERF_MEM_LVL_REM_RAM1, SOURCE_REMOTE_DRAM},
        {PERF_MEM_LVL_REM_RAM2, SOURCE_REMOTE_DRAM},
    };

    if ((level & PERF_MEM_LVL_MISS) && !(level & PERF_MEM_LVL_HIT))
        return SOURCE_UNKNOWN;
    if (number == NUMBER_CXL || number == PERF_MEM_LVLNUM_PMEM)
        return number == NUMBER_CXL ? SOURCE_CXL : SOURCE_PMEM;
    for (size_t i = 0; i < ARRAY_LENGTH(levels); i++)
        if ((level & levels[i].bits) == levels[i].bits)
            return levels[i].source;
    return by_number(number, is_remote, HOPS(data_source) == HOPS_SAME_NODE);
}

static enum dtlb_result dtlb_of(unsigned tlb)
{
    unsigned levels = tlb & (PERF_MEM_TLB_L1 | PERF_MEM_TLB_L2);

    if (!(tlb & PERF_MEM_TLB_HIT))
        return tlb & PERF_MEM_TLB_MISS ? DTLB_MISS : DTLB_NONE;
    if (levels == PERF_MEM_TLB_L1)
        return DTLB_L1_HIT;
    return levels == PERF_MEM_TLB_L2 ? DTLB_L2_HIT : DTLB_HIT;
}

void data_source_decode(uint64_t data_source, uint64_t weight, bool from_ibs, struct sample *sample)
{
    unsigned op = FIELD(data_source, OP, 5);

    if (op & PERF_MEM_OP_PFETCH)
        sample->op = OP_PREFETCH;
    else if (op & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE))
        sample->op = op & PERF_MEM_OP_LOAD ? OP_LOAD : OP_STORE;
    else
        return;

    sample->source = (uint8_t)source_of(data_source, from_ibs);
    sample->dtlb = (uint8_t)dtlb_of(FIELD(data_source, TLB, 7));
    if (FIELD(data_source, LOCK, 2) & PERF_MEM_LOCK_LOCKED)
        sample->traits = BIT(TRAIT_LOCKED);
    if (sample->op != OP_LOAD)
        return;
    sample->hitm = FIELD(data_source, SNOOP, 5) & PERF_MEM_SNOOP_HITM;
    /* A weight of 0 was not measured, and IBS times only cacheable loads that miss L1. */
    if (weight && !(from_ibs && (BIT(sample->source) & UNTIMED_BY_IBS))) {
        sample->has_latency = true;
        sample->latency_cycles = weight > UINT32_MAX ? UINT32_MAX : (uint32_t)weight;
    }
}
