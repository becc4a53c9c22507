#include "agent/wire/rankings.h"

#include <errno.h>
#include <math.h>

#include "agent/base/message.h"

/* Far above any real weight, and so low that no sum of them is infinite. */
#define MAX_WEIGHT 1e60
#define STEPS_PER_DOUBLING 8.0
#define MAX_UNEVENNESS 512

/* A value of 0 is there only once a later one is not. */
static void put(struct arena *arena, uint64_t **values, size_t *count, size_t capacity,
                size_t index, uint64_t value)
{
    if (value && !*values)
        *values = arena_take(arena, capacity, sizeof(**values));
    if (value && *values) {
        (*values)[index] = value;
        *count = index + 1;
    }
}

#define PUT(message, column, index, value)                                                         \
    put(arena, &(message)->column, &(message)->n_##column, capacity, index, (uint64_t)(value))
#define GET(message, column, index) ((index) < (message)->n_##column ? (message)->column[index] : 0)

static uint64_t whole(double weight)
{
    return weight < 0x1p64 ? (uint64_t)ceil(weight) : UINT64_MAX;
}

static uint64_t common_divisor(uint64_t divisor, uint64_t number)
{
    return !divisor ? number : common_divisor(number % divisor, divisor);
}

static uint64_t unit_of(const struct topk *table)
{
    uint64_t unit = 0;

    for (size_t row = 0; row < table->count; row++) {
        const struct topk_parts *parts = &table->rows[row].parts;

        for (size_t i = 0; i < parts->capacity; i++)
            unit = common_divisor(common_divisor(unit, whole(parts->slots[i].ops)),
                                  whole(parts->slots[i].weight));
    }
    return unit ? unit : 1;
}

static void encode_parts(struct arena *arena, Ibs__V1__Ranking *to, const struct topk *table)
{
    size_t capacity = 0, at = 0;

    for (size_t row = 0; row < table->count; row++)
        capacity += table->rows[row].parts.count;
    to->part_samples = arena_take(arena, capacity, sizeof(*to->part_samples));
    for (size_t row = 0; to->part_samples && row < table->count; row++) {
        for (size_t i = 0; i < table->rows[row].parts.capacity; i++) {
            const struct topk_part *part = &table->rows[row].parts.slots[i];

            if (!part->is_used)
                continue;
            PUT(to, part_cpu_nodes, at, part->cpu_node + 1);
            PUT(to, part_mem_nodes, at, part->mem_node + 1);
            PUT(to, part_sources, at, part->source);
            PUT(to, part_hitms, at, part->hitm);
            to->part_samples[to->n_part_samples++] = part->samples;
            PUT(to, part_ops, at, whole(part->ops) / to->unit - part->samples);
            PUT(to, part_weights, at, whole(part->weight) / to->unit);
            at++;
        }
    }
}

/* What the squares would be if all its samples weighed the same. */
static double even_squares(const struct topk_part *part)
{
    return part->samples ? part->weight * part->weight / (double)part->samples : 0;
}

/* One small number for each row costs a tenth of what the squares of each part would. */
static uint64_t unevenness_of(const struct topk_row *row)
{
    double squares = 0, even = 0;

    for (size_t i = 0; i < row->parts.capacity; i++) {
        squares += row->parts.slots[i].squares;
        even += even_squares(&row->parts.slots[i]);
    }
    return squares > even && even > 0
               ? (uint64_t)fmin(round(STEPS_PER_DOUBLING * log2(squares / even)), MAX_UNEVENNESS)
               : 0;
}

static void encode_row(struct arena *arena, Ibs__V1__Ranking *to, const struct topk *table,
                       size_t at)
{
    const struct topk_row *row = &table->rows[at];
    size_t capacity = table->count;

    PUT(to, part_counts, at, row->parts.count);
    for (size_t name = 0; name < to->n_names; name++)
        PUT(to->names[name], values, at, row->key.names[name]);
    PUT(to, pids, at, (uint32_t)row->key.pid);
    PUT(to, lines, at, row->key.line);
    PUT(to, addresses, at, row->address);
    PUT(to, offsets, at, row->key.offset);
    PUT(to, ops, at, row->key.op);
    PUT(to, errors, at, whole(topk_error(table, row) / (double)to->unit));
    PUT(to, code_offsets, at, row->code_offset);
    PUT(to, threads, at, (uint32_t)row->threads.thread);
    PUT(to, thread_leads, at, row->threads.lead);
    PUT(to, unevenness, at, unevenness_of(row));
}

static void encode_table(struct arena *arena, Ibs__V1__Ranking *to, const struct topk *table)
{
    to->floor = table->floor;
    if (!table->count)
        return;
    to->unit = unit_of(table);
    to->names = message_array(arena, KEY_NAME_COUNT);
    while (!arena->failed && to->n_names < KEY_NAME_COUNT)
        MESSAGE_APPEND(arena, to, names, ibs__v1__column);
    for (size_t at = 0; at < table->count; at++)
        encode_row(arena, to, table, at);
    encode_parts(arena, to, table);
}

void rankings_encode(struct arena *arena, Ibs__V1__SamplerSummary *to,
                     const struct rankings *rankings)
{
    to->ranked_weight = rankings->total;
    to->unnamed_weight = fmax(0, rankings->unnamed);
    to->rankings = message_array(arena, RANK_TABLE_COUNT);
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++) {
        Ibs__V1__Ranking *ranking = MESSAGE_APPEND(arena, to, rankings, ibs__v1__ranking);

        if (ranking)
            encode_table(arena, ranking, &rankings->tables[i]);
    }
}

static bool is_weight(double weight)
{
    return weight >= 0 && weight < MAX_WEIGHT;
}

/* It counts events or cycles, and shares are divided by it. */
static bool is_total(double weight)
{
    return is_weight(weight) && (weight <= 0 || weight >= 1);
}

/* A source that a later release adds is unknown. */
static bool decode_part(struct topk_part *part, const Ibs__V1__Ranking *from, size_t at)
{
    uint64_t cpu_node = GET(from, part_cpu_nodes, at), mem_node = GET(from, part_mem_nodes, at),
             source = GET(from, part_sources, at), hitm = GET(from, part_hitms, at),
             samples = GET(from, part_samples, at);

    *part =
        (struct topk_part){(int16_t)(cpu_node - 1),
                           (int16_t)(mem_node - 1),
                           source < SOURCE_COUNT ? (uint8_t)source : SOURCE_UNKNOWN,
                           (uint8_t)hitm,
                           .samples = samples,
                           .ops = (double)(GET(from, part_ops, at) + samples) * (double)from->unit,
                           .weight = (double)GET(from, part_weights, at) * (double)from->unit};
    return cpu_node <= INT16_MAX && mem_node <= INT16_MAX && hitm <= HITM_UNMEASURED;
}

/* A name that a later release adds is left out. */
static bool decode_key(struct topk_key *key, const Ibs__V1__Ranking *from, size_t at,
                       size_t name_count)
{
    uint64_t offset = GET(from, offsets, at), op = GET(from, ops, at);

    *key = (struct topk_key){.line = GET(from, lines, at),
                             .pid = (int32_t)GET(from, pids, at),
                             (uint16_t)offset,
                             (uint16_t)op};
    for (size_t name = 0; name < KEY_NAME_COUNT && name < from->n_names; name++) {
        if (GET(from->names[name], values, at) > name_count)
            return false;
        key->names[name] = (uint32_t)GET(from->names[name], values, at);
    }
    return offset < CACHE_LINE_BYTES && op < OP_COUNT;
}

static int decode_table(struct topk *table, enum rank_table kind, const Ibs__V1__Ranking *from,
                        size_t name_count)
{
    size_t part_count = from->n_part_samples, next_part = 0;

    if (!is_weight(from->floor))
        return -EBADMSG;
    table->floor = from->floor;
    for (size_t at = 0; at < from->n_part_counts; at++) {
        struct topk_row *row = NULL;
        struct topk_part part;
        struct topk_key key;

        if (!decode_key(&key, from, at, name_count) || !rank_table_takes(kind, &key) ||
            from->part_counts[at] > part_count - next_part)
            return -EBADMSG;
        double unevenness =
            exp2(fmin((double)GET(from, unevenness, at), MAX_UNEVENNESS) / STEPS_PER_DOUBLING);

        for (size_t i = 0; i < from->part_counts[at]; i++) {
            if (!decode_part(&part, from, next_part++))
                return -EBADMSG;
            part.squares = unevenness * even_squares(&part);
            if (!(row = topk_add(table, &key, &part, key.op ? part.ops : part.weight)))
                return -ENOMEM;
        }
        if (!row)
            continue;
        row->credit += table->floor - (double)GET(from, errors, at) * (double)from->unit;
        row->address = GET(from, addresses, at);
        row->code_offset = GET(from, code_offsets, at);
        row->threads = (struct thread_vote){(int32_t)GET(from, threads, at),
                                            (uint32_t)GET(from, thread_leads, at)};
    }
    return 0;
}

int rankings_decode(struct rankings *rankings, const Ibs__V1__SamplerSummary *from,
                    size_t name_count, unsigned tables)
{
    int err = is_total(from->ranked_weight) && is_weight(from->unnamed_weight) ? 0 : -EBADMSG;

    rankings->total = from->ranked_weight;
    rankings->unnamed = from->unnamed_weight;
    for (unsigned i = 0; !err && i < from->n_rankings && i < RANK_TABLE_COUNT; i++)
        if (tables & BIT(i))
            err = decode_table(&rankings->tables[i], i, from->rankings[i], name_count);
    return err;
}
