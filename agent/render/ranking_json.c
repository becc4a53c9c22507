#include "agent/render/ranking_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/analysis/sampler_figures.h"
#include "agent/analysis/sharing.h"
#include "agent/base/figures.h"
#include "agent/model/frames.h"
#include "agent/model/labels.h"
#include "agent/render/provenance.h"

#define MAX_ACCESSES_PER_LINE 32
/* A caveat of less is not worth a line. */
#define LEAST_WARNED_SHARE 0.01

static json_t *position_json(const struct frame_place *frame)
{
    char text[FRAME_TEXT_SIZE + 16];

    snprintf(text, sizeof(text), "%s:%u", frame->file, frame->line);
    return json_text(text);
}

static json_t *add_source(json_t *json, const char *frames)
{
    struct frame_place frame;

    if (!frames_next(&frames, &frame))
        return json;

    json_t *inlined = json_array(), *sites = json_array();

    json = json_put(json, "source_file", json_text(frame.file));
    json = json_put(json, "source_line", json_integer(frame.line));
    while (*frames) {
        inlined = json_push(inlined, json_text(frame.function));
        frames_next(&frames, &frame);
        sites = json_push(sites, position_json(&frame));
    }
    return json_put(json_put(json, "inlined", inlined), "inlined_at", sites);
}

json_t *ranking_stack_json(const char *symbol, const char *callers)
{
    json_t *stack = json_push(json_array(), json_text(symbol));

    for (struct frame_place frame; frames_next(&callers, &frame);)
        stack = json_push(stack, json_text(frame.function));
    return stack;
}

json_t *ranking_names_json(const char *const names[KEY_NAME_COUNT])
{
    static const char *const members[KEY_NAME_COUNT] = {
        [KEY_GROUP] = "cgroup",      [KEY_TITLE] = "name",    [KEY_HOST] = "host",
        [KEY_PROCESS] = "process",   [KEY_SYMBOL] = "symbol", [KEY_OBJECT] = "object",
        [KEY_BUILD_ID] = "build_id", [KEY_DATA] = "data",     [KEY_MAPPING] = "mapping"};
    json_t *json = json_object();

    for (unsigned name = 0; name < KEY_NAME_COUNT; name++)
        if (members[name] && names[name])
            json = json_put(json, members[name], json_text(names[name]));
    return add_source(json, names[KEY_SOURCE]);
}

static json_t *key_json(const struct topk_row *row, const struct ranking *ranking)
{
    bool is_of_host = ranking->rows == &ranking->sampler->rankings.hosts;
    const char *names[KEY_NAME_COUNT];

    for (unsigned name = 0; name < KEY_NAME_COUNT; name++)
        names[name] = name != KEY_HOST || ranking->selected.host.is_several || is_of_host
                          ? ranking_name(ranking, row, name)
                          : NULL;

    json_t *json = ranking_names_json(names);

    if (row->code_offset)
        json =
            json_put(json, "code_offset", json_integer((json_int_t)(row->code_offset & INT64_MAX)));
    return row->key.names[KEY_PROCESS] && row->key.names[KEY_HOST]
               ? json_put(json, "pid", json_integer(row->key.pid))
               : json;
}

static json_t *warn(json_t *warnings, double share, const char *whole, const char *problem)
{
    char text[512];

    snprintf(text, sizeof(text), "For %s of %s, %s.", figure_percent(share).text, whole, problem);
    return share >= LEAST_WARNED_SHARE ? json_push(warnings, json_text(text)) : warnings;
}

/* Why names are missing, in all the selected rows and not only those that are shown. */
static json_t *warnings_json(const struct ranking *ranking, enum rank_by by)
{
    double *weights = calloc(ranking->selected.names.count + 1, sizeof(*weights)), sum = 0;
    json_t *warnings = weights ? json_array() : NULL;

    for (size_t i = 0; weights && i < ranking->rows->count; i++) {
        weights[ranking->rows->rows[i].key.names[KEY_CAVEAT]] += ranking->rows->rows[i].weight;
        sum += ranking->rows->rows[i].weight;
    }
    for (uint32_t name = 1; weights && name <= ranking->selected.names.count; name++)
        if (weights[name] > 0)
            warnings = warn(warnings, weights[name] / sum,
                            by == BY_CACHELINE ? "the accesses" : "these rows",
                            name_table_text(&ranking->selected.names, name));
    if (rank_by_needs_names(by) && ranking->total > 0)
        warnings = warn(
            warnings, ranking->sampler->rankings.unnamed / ranking->total, "the host's weight",
            "the names are still being found, so it is in no row yet; ask again within a minute");
    if (by == BY_STACK && ranking->sampler && !ranking->rows->count && ranking->rows->floor <= 0 &&
        ranking->selected_total > ranking->sampler->rankings.unnamed)
        warnings = json_push(
            warnings, json_string("No call stacks were kept; set attribution.detail.stack_depth."));
    free(weights);
    return warnings;
}

static bool add_to(json_t *object, const char *key, double amount)
{
    json_t *known = json_object_get(object, key);

    return known ? json_real_set(known, json_real_value(known) + amount) == 0
                 : json_object_set_new(object, key, json_real(amount)) == 0;
}

/* A row that lacks a part of a sum would be a wrong answer. */
static json_t *only_if(bool is_whole, json_t *json)
{
    if (is_whole)
        return json;
    json_decref(json);
    return NULL;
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

static bool add_loads(json_t *to, const struct topk_part *part)
{
    return add_to(to, "loads", part->ops) && add_to(to, "load_cycles", part->weight);
}

static json_t *row_json(const struct topk_row *row, const struct ranking *ranking)
{
    json_t *json = key_json(row, ranking), *pairs = json_array();
    struct row_figures figures = row_figures_of(row);
    /* Node 0 of one host has nothing to do with node 0 of another. */
    bool has_nodes = !ranking->selected.host.is_several || row->key.names[KEY_HOST];
    char node[ID_WORD_SIZE];
    bool is_whole = true;

    json = json_put(json, "weight", json_real(row->weight));
    json = json_put(json, "error", json_real(topk_error(ranking->rows, row)));
    json =
        json_put(json, "share", json_real(ranking->total > 0 ? row->weight / ranking->total : 0));
    json = json_put(
        json, "selection_share",
        json_real(ranking->selected_total > 0 ? row->weight / ranking->selected_total : 0));
    for (size_t i = 0; i < row->parts.count; i++) {
        struct topk_part one = row->parts.slots[i], *part = &one;

        if (!has_nodes)
            one.cpu_node = one.mem_node = ID_UNKNOWN;
        is_whole &= add_to(member(json, "cpu_nodes"), id_word(part->cpu_node, node), part->weight);
        if (!ranking->is_in_cycles)
            continue;
        is_whole &= add_loads(json, part);
        is_whole &=
            add_loads(member(member(json, "sources"), source_words.names[part->source]), part);
        if (BIT(part->source) & SOURCES_MEMORY)
            is_whole &= add_loads(pair_of(pairs, part), part);
    }
    if (ranking->is_in_cycles && figures.loads_without_hitm < figures.ops) {
        json = json_put(json, "hitm_loads", json_real(figures.hitm_loads));
        if (figures.loads_without_hitm > 0)
            json = json_put(json, "loads_without_hitm", json_real(figures.loads_without_hitm));
    }
    if (ranking->is_in_cycles) {
        json = json_put(json, "mean_cycles", json_number(ratio_of(figures.weight, figures.ops)));
        json = json_put(json, "dram_share", json_number(ratio_of(figures.dram_loads, figures.ops)));
        json = json_put(json, "remote_dram_share",
                        json_number(ratio_of(figures.remote_dram_loads, figures.dram_loads)));
        json = json_put(
            json, "hitm_share",
            json_number(ratio_of(figures.hitm_loads, figures.ops - figures.loads_without_hitm)));
        json = json_put(json, "node_pairs", json_incref(pairs));
    }
    json_decref(pairs);
    return json_put(only_if(is_whole, json), "samples", json_integer((json_int_t)figures.samples));
}

static json_t *access_json(const struct topk_row *row, const struct ranking *accesses)
{
    json_t *json = key_json(row, accesses), *nodes = json_object();
    struct row_figures figures = row_figures_of(row);
    char node[ID_WORD_SIZE];
    bool is_whole = true;

    for (size_t i = 0; i < row->parts.count; i++)
        is_whole &=
            add_to(nodes, id_word(row->parts.slots[i].cpu_node, node), row->parts.slots[i].ops);
    json = json_put(only_if(is_whole, json), "load_cycles", json_real(figures.weight));
    json = json_put(json, "offset", json_integer(row->key.offset));
    json = json_put(json, "access", json_string(row->key.op == OP_STORE ? "write" : "read"));
    return json_put(json_put(json, "samples", json_integer((json_int_t)figures.samples)),
                    "cpu_nodes", nodes);
}

static json_t *line_json(const struct topk_row *row, const struct cache_lines *lines,
                         const struct rank_query *query)
{
    json_t *json = row_json(row, &lines->lines), *list = json_array();
    const struct topk *accesses = lines->accesses.rows;

    for (size_t i = 0; i < accesses->count && json_array_size(list) < MAX_ACCESSES_PER_LINE; i++)
        if (cache_lines_is_access_to(lines, &accesses->rows[i], row))
            list = json_push(list, access_json(&accesses->rows[i], &lines->accesses));
    if (query->shows_addresses && row->address)
        json = json_put(json, "address", json_sprintf("0x%" PRIx64, row->address));
    if (query->shows_addresses && !(row->key.line & LINE_IS_OPAQUE))
        json = json_put(
            json, "physical_address",
            json_sprintf("0x%" PRIx64, (row->key.line & LINE_NUMBER_MASK) * CACHE_LINE_BYTES));
    json = json_put(json, "sharing", json_string(sharing_names[sharing_of(lines, row)]));
    return json_put(json, "accesses", list);
}

/* Takes over `rows` and `warnings`. */
static json_t *answer_json(const struct summary *summary, const struct ranking *ranking,
                           const struct rank_query *query, json_t *rows, json_t *warnings)
{
    json_t *answer = json_pack("{ss ss? ss sf sf sf so}", "by", rank_by_names[query->by], "sampler",
                               ranking->sampler ? ranking->sampler->info.name : NULL, "weight",
                               ranking->is_in_cycles ? "load_cycles" : "events", "total",
                               ranking->total, "selection_total", ranking->selected_total, "floor",
                               ranking->rows->floor, "warnings", warnings);

    return json_put(provenance_add(answer, summary, ranking->sampler, query), "rows", rows);
}

static json_t *lines_json(const struct summary *summary, const struct rank_query *query)
{
    struct cache_lines lines;
    json_t *rows = cache_lines_of(&lines, summary, &query->selection) ? json_array() : NULL;

    for (size_t i = 0; rows && i < lines.lines.rows->count && json_array_size(rows) < query->limit;
         i++)
        if (cache_lines_is_selected(&lines, &lines.lines.rows->rows[i]))
            rows = json_push(rows, line_json(&lines.lines.rows->rows[i], &lines, query));

    json_t *answer = answer_json(summary, &lines.lines, query, rows,
                                 rows ? warnings_json(&lines.accesses, query->by) : NULL);

    cache_lines_free(&lines);
    return answer;
}

json_t *ranking_json(const struct summary *summary, const struct rank_query *query)
{
    struct ranking ranking;
    double shown = 0;

    if (query->by == BY_CACHELINE)
        return lines_json(summary, query);

    json_t *rows = ranking_of_query(&ranking, summary, query) ? json_array() : NULL;

    for (size_t i = 0; i < ranking.rows->count && i < query->limit; i++) {
        json_t *row = row_json(&ranking.rows->rows[i], &ranking);

        if (query->by == BY_STACK)
            row = json_put(
                row, "stack",
                ranking_stack_json(ranking_name(&ranking, &ranking.rows->rows[i], KEY_SYMBOL),
                                   ranking_name(&ranking, &ranking.rows->rows[i], KEY_CALLERS)));
        rows = json_push(rows, row);
        shown += ranking.rows->rows[i].weight;
    }

    json_t *answer =
        answer_json(summary, &ranking, query, rows, warnings_json(&ranking, query->by));

    answer = json_put(
        answer, "rest_share",
        json_real(ranking.selected_total > 0 ? fmax(0, 1 - shown / ranking.selected_total) : 0));
    answer = json_put(answer, "row_count", json_integer((json_int_t)ranking.rows->count));

    ranking_free(&ranking);
    return answer;
}
