/*
 * One sampler's heaviest groups, processes, code and cache lines. They weigh load cycles, or events
 * if the sampler has no latency.
 */
#pragma once

#include "agent/model/name_table.h"
#include "agent/model/selection.h"
#include "agent/model/topk.h"
#include "collectors/api/sample.h"

#define CACHE_LINE_BYTES 64
/* In a key's `line`: it has no physical address, and the rest is a process and a virtual one. */
#define LINE_IS_VIRTUAL (UINT64_C(1) << 63)

/* All but the first are the detail. */
enum rank_table {
    RANK_GROUPS,
    RANK_PROCESSES,
    RANK_SYMBOLS,
    RANK_CODE, /* by process and symbol */
    RANK_LINES,
    RANK_ACCESSES, /* to those lines; they weigh their ops */
    RANK_TABLE_COUNT
};

struct rankings {
    double total; /* of all that was sampled, whatever is selected */
    struct topk tables[RANK_TABLE_COUNT];
};

/* Some samples that are alike, and whose they are. */
struct ranked_samples {
    struct topk_part part;
    const char *names[KEY_NAME_COUNT];
    const struct sample *sample; /* the only one; or NULL, and then only the group is ranked */
};

/* Whether each of its rows has that name. Only the title may be missing. */
bool rank_table_has_name(enum rank_table table, enum key_name name);

/* A `row_limit` of 0 is none. */
void rankings_init(struct rankings *rankings, size_t row_limit);

/* Adds them to the tables whose bits are set. Without the memory, they are lost. */
void rankings_add(struct rankings *rankings, struct name_table *names,
                  const struct ranked_samples *samples, unsigned tables);
/* For weight that reaches no table. It widens every row's error. */
void rankings_lose(struct rankings *rankings, double weight);

/* How the names of one table are numbered in another. */
struct renaming {
    const struct name_table *from;
    struct name_table *to;
    uint32_t *numbers; /* by the old number; 0 until it is needed */
};

/* False if there is no memory. Release `numbers` with free(). */
bool renaming_init(struct renaming *renaming, const struct name_table *from, struct name_table *to);
/* Each is false if there is no memory. */
bool renaming_apply(struct renaming *renaming, struct topk_key *key);
bool rankings_merge(struct rankings *sum, const struct rankings *part, struct renaming *renaming,
                    const struct selection *selection);

/* Empties it, and keeps its limit. */
void rankings_clear(struct rankings *rankings);
