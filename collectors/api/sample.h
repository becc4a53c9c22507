/* What every collector produces: plain samples, and what is known about the ones it missed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "collectors/api/sideband.h"
#include "collectors/base/bytes.h"
#include "collectors/base/macros.h"

/* In each enum 0 means "not known" or "does not apply", so a zeroed sample claims nothing. */
enum cpu_mode {
    MODE_UNKNOWN,
    MODE_USER,
    MODE_KERNEL,
    MODE_COUNT
};

enum memory_op {
    OP_NONE,
    OP_LOAD,
    OP_STORE,
    OP_PREFETCH,
    OP_COUNT
};

enum memory_source {
    SOURCE_UNKNOWN,
    SOURCE_UNCACHED,
    SOURCE_L1,
    SOURCE_L2,
    SOURCE_L3,
    SOURCE_NEAR_CACHE,
    SOURCE_NODE_CACHE,
    SOURCE_REMOTE_CACHE,
    SOURCE_LOCAL_DRAM,
    SOURCE_REMOTE_DRAM,
    SOURCE_CXL,
    SOURCE_PMEM,
    SOURCE_IO,
    SOURCE_MISS_BUFFER,
    SOURCE_COUNT
};

#define SOURCES_DRAM (BIT(SOURCE_LOCAL_DRAM) | BIT(SOURCE_REMOTE_DRAM))
#define SOURCES_FAR_MEMORY (BIT(SOURCE_CXL) | BIT(SOURCE_PMEM))
#define SOURCES_MEMORY (SOURCES_DRAM | SOURCES_FAR_MEMORY)
#define SOURCES_SHARED_CACHE                                                                       \
    (BIT(SOURCE_L3) | BIT(SOURCE_NEAR_CACHE) | BIT(SOURCE_NODE_CACHE) | BIT(SOURCE_REMOTE_CACHE))

enum dtlb_result {
    DTLB_NONE,
    DTLB_L1_HIT,
    DTLB_L2_HIT,
    DTLB_MISS,
    DTLB_HIT, /* in L1 or L2: Intel does not say which */
    DTLB_COUNT
};

enum page_size {
    PAGE_NONE,
    PAGE_4K,
    PAGE_16K,
    PAGE_2M,
    PAGE_1G,
    PAGE_COUNT
};

enum fetch_result {
    FETCH_NONE,
    FETCH_COMPLETED,
    FETCH_ABORTED,
    FETCH_KILLED,
    FETCH_COUNT
};

/* Yes-or-no facts about a sample, as bit numbers in its `traits`. */
enum trait {
    TRAIT_LOCKED,
    TRAIT_MISALIGNED,
    TRAIT_MICROCODE,
    TRAIT_BRANCH,
    TRAIT_BRANCH_TAKEN,
    TRAIT_BRANCH_RETURN,
    TRAIT_BRANCH_MISPREDICT,
    TRAIT_MISS_OP_CACHE,
    TRAIT_MISS_L1,
    TRAIT_MISS_L2,
    TRAIT_MISS_L3,
    TRAIT_MISS_ITLB_L1,
    TRAIT_MISS_ITLB_L2,
    TRAIT_COUNT
};

#define CPU_UNKNOWN UINT32_MAX

/* In a `cgroup_id`: the rest is a process id, whose cgroup has to be looked up. */
#define CGROUP_OF_PROCESS (UINT64_C(1) << 63)

struct sample {
    uint64_t period;           /* how many events this sample stands for */
    uint64_t physical_address; /* of the data; 0 if not known */
    uint64_t time_ns;          /* on the clock of its recording; 0 if it has none */
    uint64_t cgroup_id;        /* each of these is 0 if it is not known */
    uint64_t code_address, data_address;
    /* As perf has it, a count and that many words; or NULL. Valid only while a sink has the sample.
     */
    const uint8_t *call_chain;
    int32_t pid, tid;
    uint32_t cpu;
    uint32_t latency_cycles; /* of a load or a fetch; only with has_latency */
    uint16_t tlb_refill_cycles;
    uint16_t retire_cycles;
    uint16_t traits;
    uint8_t mode;         /* enum cpu_mode */
    uint8_t op;           /* enum memory_op */
    uint8_t source;       /* enum memory_source; only with an op */
    uint8_t dtlb;         /* enum dtlb_result */
    uint8_t page_size;    /* enum page_size */
    uint8_t fetch_result; /* enum fetch_result */
    bool has_latency;
    bool hitm;
    bool in_guest;
    bool also_stores : 1;      /* it is a load that writes back, as an increment does */
    bool address_withheld : 1; /* the registers had a virtual address but no physical one */
};

/* With its count. The outer end of a longer one is left out. */
#define CALL_CHAIN_MAX_WORDS 256

static inline size_t call_chain_words(const uint8_t *chain)
{
    if (!chain)
        return 0;
    return load_u64(chain) < CALL_CHAIN_MAX_WORDS ? (size_t)load_u64(chain) + 1
                                                  : CALL_CHAIN_MAX_WORDS;
}

/* The caller frees it. NULL for none, or if there is no memory. */
static inline const uint8_t *call_chain_copy(const uint8_t *chain)
{
    size_t size = call_chain_words(chain) * sizeof(uint64_t);
    uint8_t *copy = size ? malloc(size) : NULL;

    return copy ? memcpy(copy, chain, size) : NULL;
}

static inline bool sample_is_from_memory(const struct sample *sample)
{
    return (sample->op == OP_LOAD) & (SOURCES_MEMORY >> sample->source);
}

/* What happened on one CPU since the previous report, apart from its samples. */
struct coverage {
    uint64_t lost;
    uint64_t invalid;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t throttled_ns;
};

/* Groups of facts that a sampler can report, as bit numbers in its `measures`. */
enum measure {
    MEASURES_SAMPLES,    /* every sampler */
    MEASURES_RUN_TIME,   /* time enabled and running */
    MEASURES_MEMORY,     /* memory ops and their sources */
    MEASURES_PREFETCHES, /* tells software prefetches from loads */
    MEASURES_HITM,
    MEASURES_DTLB,
    MEASURES_LOCKS,
    MEASURES_OP_DETAIL, /* branches, page sizes, TLB refills, alignment, microcode, retirement */
    MEASURES_FETCHES,
    MEASURES_THROTTLING,
    MEASURES_LATENCY, /* of loads */
    MEASURES_CGROUPS,
    MEASURE_COUNT
};

/* What a sample may tell only if it has its physical address, which some kernels withhold. */
enum address_fact {
    FACT_DTLB,
    FACT_PAGE_SIZE,
    FACT_TLB_REFILL,
    FACT_FETCH_RESULTS /* misses and latency */
};

#define SAMPLER_NAME_SIZE 128

/* A sampler's name and abilities. The masks say which zeros are measurements. */
struct sampler_info {
    char name[SAMPLER_NAME_SIZE];
    uint64_t period;        /* 0 if it varies */
    uint32_t measures;      /* bits of enum measure */
    uint32_t sources;       /* bits of enum memory_source */
    uint32_t traits;        /* bits of enum trait */
    uint32_t page_sizes;    /* bits of enum page_size */
    uint32_t dtlb_results;  /* bits of enum dtlb_result */
    uint32_t needs_address; /* bits of enum address_fact */
    bool sees_only_loads;
};

/* Lets `info` measure all that `other` can, too. */
static inline void sampler_info_widen(struct sampler_info *info, const struct sampler_info *other)
{
    info->measures |= other->measures;
    info->sources |= other->sources;
    info->traits |= other->traits;
    info->page_sizes |= other->page_sizes;
    info->dtlb_results |= other->dtlb_results;
    info->needs_address |= other->needs_address;
}

/* Where a collector delivers. The arguments are valid only during the call. */
struct sample_sink {
    /* At most SAMPLE_BATCH_LENGTH at a time. */
    void (*samples)(void *context, const struct sample *samples, size_t count);
    void (*coverage)(void *context, uint32_t cpu, const struct coverage *coverage);
    void *context;
    void (*sideband)(void *context, const struct sideband *sideband); /* may be NULL */
};

/* Small enough to stay in the L1 cache between decoding and counting. */
#define SAMPLE_BATCH_LENGTH 128

/*
 * Some samples of a batch. Which ones is random, so a branch would often guess wrong, and in a loop
 * over them alone their cache misses overlap.
 */
struct sample_picks {
    size_t count;
    const struct sample *samples[SAMPLE_BATCH_LENGTH];
};

static inline void sample_pick_if(struct sample_picks *picks, const struct sample *sample,
                                  bool is_wanted)
{
    picks->samples[picks->count] = sample;
    picks->count += is_wanted;
}

/* Decode into samples[count], then call sample_batch_keep() if the sample was good. */
struct sample_batch {
    const struct sample_sink *sink;
    size_t count;
    struct sample samples[SAMPLE_BATCH_LENGTH];
};

static inline void sample_batch_init(struct sample_batch *batch, const struct sample_sink *sink)
{
    batch->sink = sink;
    batch->count = 0;
}

static inline void sample_batch_flush(struct sample_batch *batch)
{
    if (batch->count)
        batch->sink->samples(batch->sink->context, batch->samples, batch->count);
    batch->count = 0;
}

/* A call chain lies in its record, which may be gone by the next. */
static inline void sample_batch_keep(struct sample_batch *batch)
{
    if (batch->samples[batch->count++].call_chain || batch->count == SAMPLE_BATCH_LENGTH)
        sample_batch_flush(batch);
}
