/* One sampler's rankings for one minute, or for one capture of a profile. */
#pragma once

#include "agent/collect/aggregation/sample_queue.h"
#include "agent/model/topk.h"

#define CACHE_LINE_BYTES 64
/* In a key's `line`: it has no physical address, and the rest is a process and a virtual one. */
#define LINE_IS_VIRTUAL (UINT64_C(1) << 63)

enum rank_table {
    RANK_GROUPS,
    RANK_PROCESSES,
    RANK_SYMBOLS,
    RANK_CODE, /* by process and symbol */
    RANK_LINES,
    RANK_ACCESSES, /* to those lines */
    RANK_TABLE_COUNT
};

struct period {
    int64_t start_wall_ns;
    uint64_t capture; /* 0 for a minute */
    char sampler[SAMPLER_NAME_SIZE];
    uint32_t measures;
    bool is_sealed;
    double total;
    double lost; /* the weight that reached no table */
    struct topk tables[RANK_TABLE_COUNT];
};

void period_init(struct period *period, const struct sampler_info *info, size_t row_limit);
/* `who` has its texts and its process. Without a `sample`, only the group is ranked. */
void period_add(struct period *period, const struct queued_samples *queued_samples,
                const struct sample *sample, const struct topk_key *who);
void period_seal(struct period *period, size_t row_limit);

size_t period_longest_table(const struct period *period);
size_t period_bytes(const struct period *period);
void period_free(struct period *period);
