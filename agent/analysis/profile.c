#include "agent/analysis/profile.h"

#include <math.h>

#define LEVELS 3

/* The finest comes first. */
static const enum rank_table *levels_for(const struct selection *selection)
{
    static const enum rank_table of_all[LEVELS] = {RANK_PROFILE, RANK_SOURCE_LINES, RANK_SYMBOLS};
    static const enum rank_table of_one[LEVELS] = {RANK_PROCESS_PROFILE, RANK_PROCESS_SOURCE_LINES,
                                                   RANK_PROCESS_SYMBOLS};

    return selection_picks_processes(selection) ? of_one : of_all;
}

unsigned profile_tables(const struct selection *selection)
{
    const enum rank_table *levels = levels_for(selection);

    return BIT(levels[0]) | BIT(levels[1]) | BIT(levels[2]) | BIT(RANK_GROUPS) |
           BIT(rank_table_of_tenants(selection));
}

/* What has been given already of a coarser row. NULL if there is no memory. */
static struct row_figures *given_of(struct map *given, enum rank_table table,
                                    const struct topk_row *row)
{
    struct topk_key key = rank_table_key(table, &row->key);

    key.names[KEY_TITLE] = key.names[KEY_CAVEAT] = NAME_NONE;
    return map_insert(given, &key, sizeof(key), sizeof(struct row_figures));
}

static void cancel(double *a, double *b)
{
    double common = fmin(*a, *b);

    *a -= common;
    *b -= common;
}

static bool take_rest(struct map given[LEVELS], const enum rank_table *levels, size_t level,
                      const struct topk_row *row, struct row_figures *rest)
{
    for (size_t i = level; i < LEVELS; i++) {
        struct row_figures *known = given_of(&given[i], levels[i], row);

        if (!known)
            return false;
        if (i == level) {
            cancel(&rest->weight, &known->weight);
            cancel(&rest->dram_loads, &known->dram_loads);
            cancel(&rest->remote_dram_loads, &known->remote_dram_loads);
        } else {
            known->weight += rest->weight;
            known->dram_loads += rest->dram_loads;
            known->remote_dram_loads += rest->remote_dram_loads;
        }
    }
    return true;
}

bool profile_walk(const struct ranking *ranking, const struct selection *selection,
                  void (*take)(void *context, const struct topk_row *row,
                               struct row_figures figures),
                  void *context)
{
    const enum rank_table *levels = levels_for(selection);
    struct map given[LEVELS] = {0};
    bool is_whole = true;

    for (size_t level = 0; ranking->sampler && level < LEVELS; level++) {
        const struct topk *table = &ranking->sampler->rankings.tables[levels[level]];

        for (size_t i = 0; is_whole && i < table->count; i++) {
            const struct topk_row *row = &table->rows[i];
            struct row_figures rest = row_figures_of(row);

            is_whole = take_rest(given, levels, level, row, &rest);
            if (is_whole && rest.weight > 1e-9 * row->weight)
                take(context, row, rest);
        }
    }
    for (size_t level = 0; level < LEVELS; level++)
        map_free(&given[level]);
    return is_whole;
}
