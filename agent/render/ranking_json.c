#include <inttypes.h>
#include <stdlib.h>

#include "agent/analysis/ranking.h"
#include "agent/base/clock.h"
#include "agent/base/demangle.h"
#include "agent/model/labels.h"

#define MAX_ACCESSES_PER_LINE 32

static json_t *key_json(const struct topk_key *key)
{
    json_t *json = json_object();
    char room[DEMANGLED_SIZE];

    if (key->group)
        json = json_put(json, "cgroup", json_text(key->group));
    if (key->title)
        json = json_put(json, "name", json_text(key->title));
    if (key->process)
        json = json_put(json_put(json, "process", json_text(key->process)), "pid",
                        json_integer(key->pid));
    if (key->symbol)
        json = json_put(json_put(json, "symbol", json_text(demangle(key->symbol, room))), "object",
                        json_text(key->object));
    return json;
}

static void add_to(json_t *object, const char *key, double amount)
{
    json_t *known = json_object_get(object, key);

    if (known)
        json_real_set(known, json_real_value(known) + amount);
    else
        json_object_set_new(object, key, json_real(amount));
}

/* Made if need be. */
static json_t *member(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static json_t *pair_of(json_t *pairs, const struct topk_part *part)
{
    char cpu_node[ID_WORD_SIZE], mem_node[ID_WORD_SIZE];
    json_t *pair;
    size_t i;

    id_word(part->cpu_node, cpu_node);
    id_word(part->mem_node, mem_node);
    json_array_foreach (pairs, i, pair)
        if (strcmp(json_text_at(pair, "cpu_node"), cpu_node) == 0 &&
            strcmp(json_text_at(pair, "mem_node"), mem_node) == 0)
            return pair;
    pair = json_pack("{ss ss}", "cpu_node", cpu_node, "mem_node", mem_node);
    return json_array_append_new(pairs, pair) ? NULL : pair;
}

static void add_loads(json_t *to, const struct topk_part *part)
{
    add_to(to, "loads", part->ops);
    add_to(to, "load_cycles", part->weight);
}

static json_t *row_json(const struct topk_row *row, const struct ranking *ranking)
{
    json_t *json = key_json(&row->key), *pairs = json_array();
    char node[ID_WORD_SIZE];
    json_int_t samples = 0;

    add_to(json, "weight", row->weight);
    add_to(json, "error", row->missed);
    add_to(json, "share", ranking->total > 0 ? row->weight / ranking->total : 0);
    for (size_t i = 0; i < row->parts.count; i++) {
        const struct topk_part *part = &row->parts.slots[i];

        samples += (json_int_t)part->samples;
        add_to(member(json, "cpu_nodes"), id_word(part->cpu_node, node), part->weight);
        if (!ranking->is_in_cycles)
            continue;
        add_loads(json, part);
        add_loads(member(member(json, "sources"), source_words.names[part->source]), part);
        if (ranking->tells_hitm)
            add_to(json, "hitm_loads", part->hitm ? part->ops : 0);
        if (BIT(part->source) & SOURCES_MEMORY)
            add_loads(pair_of(pairs, part), part);
    }
    if (ranking->is_in_cycles)
        json = json_put(json, "node_pairs", json_incref(pairs));
    json_decref(pairs);
    return json_put(json, "samples", json_integer(samples));
}

static json_t *access_json(const struct topk_row *row)
{
    json_t *json = key_json(&row->key), *nodes = json_object();
    char node[ID_WORD_SIZE];
    json_int_t samples = 0;

    for (size_t i = 0; i < row->parts.count; i++) {
        const struct topk_part *part = &row->parts.slots[i];

        samples += (json_int_t)part->samples;
        add_to(json, "load_cycles", part->weight);
        add_to(nodes, id_word(part->cpu_node, node), part->ops);
    }
    json = json_put(json, "offset", json_integer(row->key.offset));
    json = json_put(json, "access", json_string(row->key.op == OP_STORE ? "write" : "read"));
    return json_put(json_put(json, "samples", json_integer(samples)), "cpu_nodes", nodes);
}

static json_t *line_json(const struct topk_row *row, const struct ranking *lines,
                         const struct ranking *accesses, const struct rank_query *query)
{
    json_t *json = row_json(row, lines), *list = json_array();

    for (size_t i = 0; i < accesses->rows.count && json_array_size(list) < MAX_ACCESSES_PER_LINE;
         i++)
        if (accesses->rows.rows[i].key.line == row->key.line)
            list = json_push(list, access_json(&accesses->rows.rows[i]));
    if (query->shows_addresses && row->address)
        json = json_put(json, "address", json_sprintf("0x%" PRIx64, row->address));
    if (query->shows_addresses && !(row->key.line & LINE_IS_VIRTUAL))
        json = json_put(json, "physical_address",
                        json_sprintf("0x%" PRIx64, row->key.line * CACHE_LINE_BYTES));
    return json_put(json, "accesses", list);
}

static int by_line(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

/* With a filter, only the lines that the chosen code touches. */
static json_t *lines_json(const struct ranks *ranks, const struct ranking *lines,
                          const struct rank_query *query)
{
    struct rank_query unfiltered = *query;
    struct ranking chosen, all;

    unfiltered.cgroup = unfiltered.group = NULL;
    unfiltered.pid = 0;
    unfiltered.cpu_node = ANY_NODE;
    ranking_of(&chosen, ranks, query, RANK_ACCESSES);
    ranking_of(&all, ranks, &unfiltered, RANK_ACCESSES);

    uint64_t *touched = calloc(chosen.rows.count + 1, sizeof(*touched));
    json_t *rows = touched ? json_array() : NULL;

    for (size_t i = 0; touched && i < chosen.rows.count; i++)
        touched[i] = chosen.rows.rows[i].key.line;
    if (touched)
        qsort(touched, chosen.rows.count, sizeof(*touched), by_line);
    for (size_t i = 0;
         touched && rows && i < lines->rows.count && json_array_size(rows) < query->limit; i++) {
        const struct topk_row *row = &lines->rows.rows[i];

        if ((!query->cgroup && !query->group && !query->pid) ||
            bsearch(&row->key.line, touched, chosen.rows.count, sizeof(*touched), by_line))
            rows = json_push(rows, line_json(row, lines, &all, query));
    }
    free(touched);
    ranking_free(&chosen);
    ranking_free(&all);
    return rows;
}

static enum rank_table table_for(const struct rank_query *query)
{
    static const enum rank_table tables[BY_COUNT] = {[BY_CGROUP] = RANK_GROUPS,
                                                     [BY_PROCESS] = RANK_PROCESSES,
                                                     [BY_SYMBOL] = RANK_SYMBOLS,
                                                     [BY_CACHELINE] = RANK_LINES};

    return query->by == BY_SYMBOL && query->pid ? RANK_CODE : tables[query->by];
}

json_t *ranks_json(struct ranks *ranks, const struct rank_query *query)
{
    char start[CLOCK_TEXT_SIZE], end[CLOCK_TEXT_SIZE];
    struct ranking ranking;

    pthread_mutex_lock(&ranks->lock);
    ranking_of(&ranking, ranks, query, table_for(query));

    json_t *rows = query->by == BY_CACHELINE ? lines_json(ranks, &ranking, query) : json_array();

    for (size_t i = 0; query->by != BY_CACHELINE && i < ranking.rows.count && i < query->limit; i++)
        rows = json_push(rows, row_json(&ranking.rows.rows[i], &ranking));

    json_t *top = json_pack("{ss ss ss ss? ss sf sf so}", "by", rank_by_names[query->by], "start",
                            clock_format(ranking.start_wall_ns, start), "end",
                            clock_format(ranking.end_wall_ns, end), "sampler", ranking.sampler,
                            "weight", ranking.is_in_cycles ? "load_cycles" : "events", "total",
                            ranking.total, "floor", ranking.floor, "rows", rows);

    if (ranks->count)
        top = json_put(top, "oldest",
                       json_string(clock_format(ranks->periods[0].start_wall_ns, start)));
    ranking_free(&ranking);
    pthread_mutex_unlock(&ranks->lock);
    return top;
}
