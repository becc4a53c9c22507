#include "agent/analysis/ranking.h"

const char *const rank_by_names[BY_COUNT] = {[BY_CGROUP] = "cgroup",
                                             [BY_PROCESS] = "process",
                                             [BY_SYMBOL] = "symbol",
                                             [BY_CACHELINE] = "cacheline"};

enum rank_by rank_by_find(const char *name)
{
    unsigned by = 0;

    while (by < BY_COUNT && strcmp(name, rank_by_names[by]) != 0)
        by++;
    return by;
}

static bool is_in_range(const struct period *period, const struct rank_query *query)
{
    if (query->capture || period->capture)
        return period->capture == query->capture;
    return period->start_wall_ns < query->end_wall_ns &&
           period->start_wall_ns + NS_PER_MINUTE > query->start_wall_ns;
}

/* Units must not mix: a sampler of memory comes first, and then the newest. */
static const struct period *choose_sampler(const struct ranks *ranks,
                                           const struct rank_query *query)
{
    const struct period *best = NULL;

    for (size_t i = 0; i < ranks->count; i++) {
        const struct period *period = &ranks->periods[i];

        if (is_in_range(period, query) &&
            (!query->sampler || strcmp(query->sampler, period->sampler) == 0) &&
            (!best || (period->measures & BIT(MEASURES_LATENCY)) >=
                          (best->measures & BIT(MEASURES_LATENCY))))
            best = period;
    }
    return best;
}

static bool is_under(const char *group, const char *top)
{
    size_t length = strlen(top);

    length -= length && top[length - 1] == '/';
    return strncmp(group, top, length) == 0 && (!group[length] || group[length] == '/');
}

static bool is_wanted(const struct topk_key *key, const struct rank_query *query)
{
    /* A line belongs to nobody. */
    return !key->group || ((!query->pid || key->pid == query->pid) &&
                           (!query->group || strcmp(key->group, query->group) == 0) &&
                           (!query->cgroup || is_under(key->group, query->cgroup)));
}

static void add_table(struct ranking *ranking, const struct topk *table,
                      const struct rank_query *query)
{
    for (size_t i = 0; i < table->count; i++) {
        const struct topk_row *from = &table->rows[i];
        size_t slot_count = is_wanted(&from->key, query) ? from->parts.capacity : 0;
        struct topk_row *to = NULL;

        for (size_t j = 0; j < slot_count; j++) {
            const struct topk_part *part = &from->parts.slots[j];

            if (part->is_used && (query->cpu_node == ANY_NODE || part->cpu_node == query->cpu_node))
                to = topk_add(&ranking->rows, &from->key, part,
                              from->key.op ? part->ops : part->weight);
        }
        /* In the end every row gets every floor, which does not apply where it had a row. */
        if (to) {
            to->missed += from->missed - table->floor;
            to->address = from->address;
        }
    }
    ranking->floor += table->floor;
}

void ranking_of(struct ranking *ranking, const struct ranks *ranks, const struct rank_query *query,
                enum rank_table table)
{
    const struct period *chosen = choose_sampler(ranks, query);

    *ranking = (struct ranking){.start_wall_ns = query->start_wall_ns,
                                .end_wall_ns = query->end_wall_ns,
                                .rows.limit = UINT32_MAX};
    for (size_t i = 0; chosen && i < ranks->count; i++) {
        const struct period *period = &ranks->periods[i];

        if (!is_in_range(period, query) || strcmp(period->sampler, chosen->sampler) != 0 ||
            ((period->measures ^ chosen->measures) & BIT(MEASURES_LATENCY)))
            continue;
        if (!query->capture &&
            (!ranking->sampler || period->start_wall_ns < ranking->start_wall_ns))
            ranking->start_wall_ns = period->start_wall_ns;
        if (!query->capture && (!ranking->sampler || period->start_wall_ns >= ranking->end_wall_ns))
            ranking->end_wall_ns = period->start_wall_ns + NS_PER_MINUTE;
        ranking->sampler = period->sampler;
        ranking->is_in_cycles = period->measures & BIT(MEASURES_LATENCY);
        ranking->tells_hitm = period->measures & BIT(MEASURES_HITM);
        ranking->total += period->total;
        ranking->floor += period->lost;
        add_table(ranking, &period->tables[table], query);
    }
    for (size_t i = 0; i < ranking->rows.count; i++) {
        struct topk_row *row = &ranking->rows.rows[i];

        row->missed = row->missed + ranking->floor > 0 ? row->missed + ranking->floor : 0;
    }
    topk_seal(&ranking->rows, SIZE_MAX);
}

void ranking_free(struct ranking *ranking)
{
    topk_free(&ranking->rows);
}
