#include "agent/wire/rankings.h"

#include <errno.h>

#include "agent/base/message.h"

/* Far above any real weight, and so low that no sum of them is infinite. */
#define MAX_WEIGHT 1e60

static void encode_part(Ibs__V1__RankedPart *to, const struct topk_part *part)
{
    if (!to)
        return;
    to->cpu_node = part->cpu_node;
    to->mem_node = part->mem_node;
    to->source = (Ibs__V1__Source)part->source;
    to->hitm = part->hitm;
    to->samples = part->samples;
    to->ops = part->ops;
    to->weight = part->weight;
}

static void encode_row(struct arena *arena, Ibs__V1__RankedRow *to, const struct topk *table,
                       const struct topk_row *row)
{
    if (!to)
        return;
    to->names = (uint32_t *)row->key.names;
    for (size_t i = 0; i < KEY_NAME_COUNT; i++)
        to->n_names = row->key.names[i] ? i + 1 : to->n_names;
    to->pid = row->key.pid;
    to->line = row->key.line;
    to->address = row->address;
    to->code_offset = row->code_offset;
    to->thread = row->threads.thread;
    to->thread_lead = row->threads.lead;
    to->offset = row->key.offset;
    to->op = row->key.op;
    to->error = topk_error(table, row);
    to->parts = message_array(arena, row->parts.count);
    for (size_t i = 0; i < row->parts.capacity; i++)
        if (row->parts.slots[i].is_used)
            encode_part(MESSAGE_APPEND(arena, to, parts, ibs__v1__ranked_part),
                        &row->parts.slots[i]);
}

void rankings_encode(struct arena *arena, Ibs__V1__SamplerSummary *to,
                     const struct rankings *rankings)
{
    to->ranked_weight = rankings->total;
    to->rankings = message_array(arena, RANK_TABLE_COUNT);
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++) {
        const struct topk *table = &rankings->tables[i];
        Ibs__V1__Ranking *ranking = MESSAGE_APPEND(arena, to, rankings, ibs__v1__ranking);

        if (!ranking)
            return;
        ranking->floor = table->floor;
        ranking->rows = message_array(arena, table->count);
        for (size_t row = 0; row < table->count; row++)
            encode_row(arena, MESSAGE_APPEND(arena, ranking, rows, ibs__v1__ranked_row), table,
                       &table->rows[row]);
    }
}

static bool is_weight(double weight)
{
    return weight >= 0 && weight < MAX_WEIGHT;
}

static bool is_node(int32_t id)
{
    return id >= -1 && id <= INT16_MAX;
}

static bool is_sound(const Ibs__V1__RankedPart *part)
{
    return is_node(part->cpu_node) && is_node(part->mem_node) && part->hitm <= HITM_UNMEASURED &&
           is_weight(part->ops) && is_weight(part->weight);
}

/* A name that a later release adds is left out. */
static bool decode_key(struct topk_key *key, const Ibs__V1__RankedRow *from, enum rank_table table,
                       size_t name_count)
{
    *key = (struct topk_key){
        .line = from->line, .pid = from->pid, (uint16_t)from->offset, (uint16_t)from->op};
    for (unsigned i = 0; i < KEY_NAME_COUNT; i++) {
        key->names[i] = i < from->n_names ? from->names[i] : NAME_NONE;
        if (key->names[i] > name_count)
            return false;
    }
    return rank_table_takes(table, key) && from->offset < CACHE_LINE_BYTES && from->op < OP_COUNT;
}

static int decode_row(struct rankings *rankings, enum rank_table index,
                      const Ibs__V1__RankedRow *from, size_t name_count)
{
    struct topk *table = &rankings->tables[index];
    struct topk_row *row = NULL;
    struct topk_key key;

    if (!decode_key(&key, from, index, name_count) || !is_weight(from->error))
        return -EBADMSG;
    for (size_t i = 0; i < from->n_parts; i++) {
        const Ibs__V1__RankedPart *one = from->parts[i];
        const struct topk_part part = {(int16_t)one->cpu_node,
                                       (int16_t)one->mem_node,
                                       (unsigned)one->source < SOURCE_COUNT ? (uint8_t)one->source
                                                                            : SOURCE_UNKNOWN,
                                       (uint8_t)one->hitm,
                                       .samples = one->samples,
                                       .ops = one->ops,
                                       .weight = one->weight};

        if (!is_sound(one))
            return -EBADMSG;
        row = topk_add(table, &key, &part, key.op ? part.ops : part.weight);
        if (!row)
            return -ENOMEM;
    }
    if (row) {
        row->credit += table->floor - from->error;
        row->address = from->address;
        row->code_offset = from->code_offset;
        row->threads = (struct thread_vote){from->thread, from->thread_lead};
    }
    return 0;
}

int rankings_decode(struct rankings *rankings, const Ibs__V1__SamplerSummary *from,
                    size_t name_count)
{
    int err = is_weight(from->ranked_weight) ? 0 : -EBADMSG;

    rankings->total = from->ranked_weight;
    for (unsigned i = 0; !err && i < from->n_rankings && i < RANK_TABLE_COUNT; i++) {
        const Ibs__V1__Ranking *ranking = from->rankings[i];

        rankings->tables[i].floor = ranking->floor;
        err = is_weight(ranking->floor) ? 0 : -EBADMSG;
        for (size_t row = 0; !err && row < ranking->n_rows; row++)
            err = decode_row(rankings, i, ranking->rows[row], name_count);
    }
    return err;
}
