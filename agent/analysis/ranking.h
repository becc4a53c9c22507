/* The answer to a question: one sampler's heaviest rows of one kind. */
#pragma once

#include "agent/model/summary.h"

enum rank_by {
    BY_CGROUP,
    BY_PROCESS,
    BY_SYMBOL,
    BY_LINE,
    BY_DATA,
    BY_STACK,
    BY_CACHELINE,
    BY_HOST,
    BY_COUNT
};

#define RANK_BY_CHOICES "cgroup|process|symbol|line|data|stack|cacheline|host"

extern const char *const rank_by_names[BY_COUNT];

/* Whether a sample has to wait for the names of its code before it is in a row. */
static inline bool rank_by_needs_names(enum rank_by by)
{
    return by != BY_CGROUP && by != BY_PROCESS && by != BY_HOST;
}

struct rank_query {
    enum rank_by by;
    struct selection selection; /* without a sampler, the main one */
    size_t limit;
    bool shows_addresses;
    int64_t asked_start_ns, asked_end_ns; /* for an answer that holds nothing; may be 0 */
};

enum rank_table rank_query_table(const struct rank_query *query);
/* The table that says what the selection weighs. */
enum rank_table rank_table_of_tenants(const struct selection *selection);
/* All that must be gathered to answer it. A cache line is shown with everyone's accesses. */
struct selection rank_query_needs(const struct rank_query *query);

struct ranking {
    const struct sampler_summary *sampler; /* NULL if nothing was sampled */
    bool is_in_cycles, tells_hitm;
    int64_t start_wall_ns, end_wall_ns; /* what it covers; both 0 if that is not known */
    double total;                       /* of all that was sampled, whatever is selected */
    double selected_total;
    const struct topk *rows; /* the heaviest first */
    struct summary selected; /* which those point into */
};

/* False if there is no memory. Free it either way. It does not depend on the summary. */
bool ranking_of(struct ranking *ranking, const struct summary *summary,
                const struct selection *selection, enum rank_table table);
/* The same for a query, unless that is of cache lines. */
bool ranking_of_query(struct ranking *ranking, const struct summary *summary,
                      const struct rank_query *query);
/* The same for several tables, which are then in `sampler`. */
bool ranking_of_tables(struct ranking *ranking, const struct summary *summary,
                       const struct selection *selection, unsigned tables);
/* NULL if the row has no such name. */
const char *ranking_name(const struct ranking *ranking, const struct topk_row *row,
                         enum key_name name);
void ranking_free(struct ranking *ranking);

struct row_figures {
    uint64_t samples;
    double ops, weight;
    double dram_loads, remote_dram_loads;
    double hitm_loads, loads_without_hitm; /* the second are from a CPU that cannot tell */
};

struct row_figures row_figures_of(const struct topk_row *row);
