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
/* In a key's `line`: it tells lines apart, but is no physical address. */
#define LINE_IS_OPAQUE (UINT64_C(1) << 63)
/* Otherwise these bits are the line's physical number, and those above them stand for the run. */
#define LINE_NUMBER_MASK ((UINT64_C(1) << 46) - 1)
#define RANK_MAX_GROUPS 4096

/*
 * All but the first are the detail. Process ids would split a table's rows among hundreds of
 * workers, so each kind has a second table for questions about one process.
 */
enum rank_table {
    RANK_GROUPS,
    RANK_PROCESSES,
    RANK_SYMBOLS,
    RANK_PROCESS_SYMBOLS,
    RANK_CACHE_LINES,
    RANK_ACCESSES, /* to those lines; they weigh their ops */
    RANK_SOURCE_LINES,
    RANK_PROCESS_SOURCE_LINES,
    RANK_DATA,
    RANK_PROCESS_DATA,
    RANK_STACKS,
    RANK_PROCESS_STACKS,
    RANK_PROFILE, /* by stack and source line */
    RANK_PROCESS_PROFILE,
    RANK_TABLE_COUNT
};

/* Sets of tables, as bits. */
#define RANK_ALL_TABLES (BIT(RANK_TABLE_COUNT) - 1)
#define RANK_DETAIL_TABLES (RANK_ALL_TABLES & ~BIT(RANK_GROUPS))
#define RANK_STACK_TABLES                                                                          \
    (BIT(RANK_STACKS) | BIT(RANK_PROCESS_STACKS) | BIT(RANK_PROFILE) | BIT(RANK_PROCESS_PROFILE))
/* Those that need the names of code or data. */
#define RANK_NAMED_TABLES                                                                          \
    (RANK_ALL_TABLES & ~(BIT(RANK_GROUPS) | BIT(RANK_PROCESSES) | BIT(RANK_CACHE_LINES)))

struct rankings {
    double total;   /* of all that was sampled, whatever is selected */
    double unnamed; /* of that, what still waits for its names; 0 once a minute is over */
    struct topk tables[RANK_TABLE_COUNT];
    struct topk hosts; /* only in a summary that ranks them; it is never saved */
};

enum caveat_kind {
    CAVEAT_OF_CODE,
    CAVEAT_OF_LINE,
    CAVEAT_OF_DATA,
    CAVEAT_OF_STACK,
    CAVEAT_KIND_COUNT
};

/* Some samples that are alike, and whose they are. */
struct ranked_samples {
    struct topk_part part;
    const char *names[KEY_NAME_COUNT];
    const struct sample *sample;   /* the only one; or NULL, and then only the group is ranked */
    const struct topk_part *parts; /* in that case, these stand in place of `part` */
    size_t part_count;
    const char *caveats[CAVEAT_KIND_COUNT]; /* each table takes its own as KEY_CAVEAT */
    uint64_t code_offset;
    bool is_named_later; /* they come twice: with RANK_GROUPS, and then for the named tables */
};

/* The bits of enum key_name that rows of those tables may have. */
unsigned rank_tables_names(unsigned tables);
/* Whether a row has all the names that its table needs, and no others. */
bool rank_table_takes(enum rank_table table, const struct topk_key *key);
/* What of a whole key the table tells apart. */
struct topk_key rank_table_key(enum rank_table table, const struct topk_key *whole);

/* A `row_limit` of 0 is none. A full table loses half, so those of groups and symbols get more. */
void rankings_init(struct rankings *rankings, size_t row_limit);

/* Adds them to the tables whose bits are set. Without the memory, they are lost. True if the sample
 * is on a contended line. */
bool rankings_add(struct rankings *rankings, struct name_table *names,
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

/* Adds what is selected of a part to the row of its host. With NULL, it has such rows already. */
bool rankings_merge_hosts(struct rankings *sum, const struct rankings *part,
                          struct renaming *renaming, const struct selection *selection,
                          const char *host);

/* Empties it, and keeps its limit. */
void rankings_clear(struct rankings *rankings);
