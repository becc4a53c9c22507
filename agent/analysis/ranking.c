#include "agent/analysis/ranking.h"

#include <math.h>

#include "agent/analysis/main_sampler.h"
#include "agent/analysis/sampler_figures.h"

const char *const rank_by_names[BY_COUNT] = {
    [BY_CGROUP] = "cgroup",       [BY_PROCESS] = "process", [BY_SYMBOL] = "symbol",
    [BY_LINE] = "line",           [BY_DATA] = "data",       [BY_STACK] = "stack",
    [BY_CACHELINE] = "cacheline", [BY_HOST] = "host"};

enum rank_table rank_query_table(const struct rank_query *query)
{
    static const enum rank_table tables[BY_COUNT][2] = {
        [BY_CGROUP] = {RANK_GROUPS, RANK_GROUPS},
        [BY_PROCESS] = {RANK_PROCESSES, RANK_PROCESSES},
        [BY_SYMBOL] = {RANK_SYMBOLS, RANK_PROCESS_SYMBOLS},
        [BY_LINE] = {RANK_SOURCE_LINES, RANK_PROCESS_SOURCE_LINES},
        [BY_DATA] = {RANK_DATA, RANK_PROCESS_DATA},
        [BY_STACK] = {RANK_STACKS, RANK_PROCESS_STACKS},
        [BY_CACHELINE] = {RANK_CACHE_LINES, RANK_CACHE_LINES},
        [BY_HOST] = {RANK_GROUPS, RANK_PROCESSES}};

    return tables[query->by][selection_picks_processes(&query->selection)];
}

enum rank_table rank_table_of_tenants(const struct selection *selection)
{
    return selection_picks_processes(selection) ? RANK_PROCESSES : RANK_GROUPS;
}

struct selection rank_query_needs(const struct rank_query *query)
{
    struct selection needs = query->selection;

    needs.tables =
        BIT(RANK_GROUPS) | BIT(rank_query_table(query)) | BIT(rank_table_of_tenants(&needs));
    if (query->by != BY_CACHELINE)
        return needs;
    needs.tables |= BIT(RANK_ACCESSES);
    return selection_of_everyone(&needs);
}

static double weight_of(const struct topk *table)
{
    double weight = 0;

    for (size_t i = 0; i < table->count; i++)
        weight += table->rows[i].weight;
    return weight;
}

/* The table of processes may have dropped rows that another has kept. Lines belong to nobody. */
static double selected_weight(const struct rankings *rankings, const struct selection *selection)
{
    double weight = 0;

    if (!selection_picks_tenants(selection) && selection->cpu_node == ANY_NODE)
        return rankings->total;
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        if (i != RANK_CACHE_LINES && i != RANK_ACCESSES)
            weight = fmax(weight, weight_of(&rankings->tables[i]));
    return weight;
}

static bool select_rows(struct ranking *ranking, const struct summary *summary,
                        const struct selection *selection, unsigned tables, bool with_hosts)
{
    static const struct topk no_rows;
    const struct sampler_summary *chosen = selection->sampler
                                               ? summary_find_sampler(summary, selection->sampler)
                                               : main_sampler(summary);
    struct selection wanted = *selection;

    *ranking = (struct ranking){.start_wall_ns = summary->start_wall_ns,
                                .end_wall_ns = summary->end_wall_ns,
                                .rows = &no_rows,
                                .selected.ranks_hosts = with_hosts ? selection : NULL};
    wanted.sampler = chosen ? chosen->info.name : NULL;
    wanted.tables = tables | BIT(rank_table_of_tenants(selection));
    if (chosen && summary_merge_selected(&ranking->selected, summary, &wanted))
        return false;
    if (!ranking->selected.sampler_count)
        return true;

    struct sampler_summary *sampler = ranking->selected.samplers;

    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        topk_seal(&sampler->rankings.tables[i], SIZE_MAX);
    topk_seal(&sampler->rankings.hosts, SIZE_MAX);
    ranking->sampler = sampler;
    ranking->is_in_cycles = sampler_measures(&sampler->info, MEASURES_LATENCY);
    ranking->tells_hitm = sampler_measures(&sampler->info, MEASURES_HITM);
    ranking->start_wall_ns = sampler->start_wall_ns;
    ranking->end_wall_ns = sampler->end_wall_ns;
    ranking->total = sampler->rankings.total;
    ranking->selected_total = selected_weight(&sampler->rankings, selection);
    return true;
}

bool ranking_of_tables(struct ranking *ranking, const struct summary *summary,
                       const struct selection *selection, unsigned tables)
{
    return select_rows(ranking, summary, selection, tables, false);
}

bool ranking_of(struct ranking *ranking, const struct summary *summary,
                const struct selection *selection, enum rank_table table)
{
    bool is_whole = ranking_of_tables(ranking, summary, selection, BIT(table));

    if (ranking->sampler)
        ranking->rows = &ranking->sampler->rankings.tables[table];
    return is_whole;
}

bool ranking_of_query(struct ranking *ranking, const struct summary *summary,
                      const struct rank_query *query)
{
    if (query->by != BY_HOST)
        return ranking_of(ranking, summary, &query->selection, rank_query_table(query));

    bool is_whole = select_rows(ranking, summary, &query->selection, 0, true);

    if (ranking->sampler)
        ranking->rows = &ranking->sampler->rankings.hosts;
    return is_whole;
}

const char *ranking_name(const struct ranking *ranking, const struct topk_row *row,
                         enum key_name name)
{
    return name_table_text(&ranking->selected.names, row->key.names[name]);
}

struct row_figures row_figures_of(const struct topk_row *row)
{
    struct row_figures figures = {0};

    for (size_t i = 0; i < row->parts.capacity; i++) {
        const struct topk_part *part = &row->parts.slots[i];

        figures.samples += part->samples;
        figures.ops += part->ops;
        figures.weight += part->weight;
        figures.dram_loads += BIT(part->source) & SOURCES_DRAM ? part->ops : 0;
        figures.remote_dram_loads += part->source == SOURCE_REMOTE_DRAM ? part->ops : 0;
        figures.hitm_loads += part->hitm == HITM_YES ? part->ops : 0;
        figures.loads_without_hitm += part->hitm == HITM_UNMEASURED ? part->ops : 0;
    }
    return figures;
}

void ranking_free(struct ranking *ranking)
{
    summary_free(&ranking->selected);
}
