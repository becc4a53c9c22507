#include "agent/model/topk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/model/name_table.h"
#include "collectors/base/macros.h"

/* A pod's title may come late, and must not split its row. */
static bool is_same(const struct topk_key *a, const struct topk_key *b)
{
    return a->group == b->group && a->process == b->process && a->symbol == b->symbol &&
           a->object == b->object && a->line == b->line && a->pid == b->pid &&
           a->offset == b->offset && a->op == b->op;
}

static uint32_t hash_of(const struct topk_key *key)
{
    const uint64_t words[] = {(uintptr_t)key->group, (uintptr_t)key->symbol, key->line,
                              (uint64_t)key->pid << 16 | key->offset};
    uint64_t hash = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        hash = ((hash >> 32 | hash << 32) ^ words[i]) * HASH_MULTIPLIER;
    return (uint32_t)(hash >> 32);
}

static uint32_t *slot_of(const struct topk *topk, const struct topk_key *key)
{
    uint32_t *end = topk->slots + 2 * topk->capacity;
    uint32_t *slot = topk->slots + (hash_of(key) * (uint64_t)(2 * topk->capacity) >> 32);

    while (*slot && !is_same(&topk->rows[*slot - 1].key, key))
        slot = slot + 1 < end ? slot + 1 : topk->slots;
    return slot;
}

struct topk_row *topk_find(const struct topk *topk, const struct topk_key *key)
{
    uint32_t index = topk->slots ? *slot_of(topk, key) : 0;

    return index ? &topk->rows[index - 1] : NULL;
}

static int by_bound(const void *left, const void *right)
{
    const struct topk_row *a = left, *b = right;

    return (a->weight + a->missed < b->weight + b->missed) -
           (a->weight + a->missed > b->weight + b->missed);
}

static int by_weight(const void *left, const void *right)
{
    const struct topk_row *a = left, *b = right;

    return (a->weight < b->weight) - (a->weight > b->weight);
}

static void keep(struct topk *topk, size_t kept, int (*order)(const void *, const void *))
{
    if (topk->count)
        qsort(topk->rows, topk->count, sizeof(*topk->rows), order);
    while (topk->count > kept) {
        struct topk_row *row = &topk->rows[--topk->count];

        topk->floor = fmax(topk->floor, row->weight + row->missed);
        topk_parts_free(&row->parts);
    }
}

static bool make_room(struct topk *topk)
{
    size_t capacity = topk->capacity;

    if (capacity >= topk->limit)
        capacity = topk->limit;
    else
        capacity = 2 * capacity + 16 < topk->limit ? 2 * capacity + 16 : topk->limit;

    uint32_t *slots = calloc(2 * capacity, sizeof(*slots));
    struct topk_row *rows = slots ? reallocarray(topk->rows, capacity, sizeof(*rows)) : NULL;

    if (!rows) {
        free(slots);
        return false;
    }
    free(topk->slots);
    topk->slots = slots;
    topk->rows = rows;
    topk->capacity = capacity;
    if (topk->count == capacity)
        keep(topk, capacity / 2, by_bound);
    for (size_t i = 0; i < topk->count; i++)
        *slot_of(topk, &rows[i].key) = (uint32_t)i + 1;
    return true;
}

struct topk_row *topk_add(struct topk *topk, const struct topk_key *key,
                          const struct topk_part *part, double weight)
{
    struct topk_row *row = topk_find(topk, key);

    if (!row && (!topk->rows || topk->count == topk->capacity) && !make_room(topk)) {
        topk->floor += weight;
        return NULL;
    }
    if (!row) {
        row = &topk->rows[topk->count++];
        *row = (struct topk_row){.key = *key, .missed = topk->floor};
        *slot_of(topk, key) = (uint32_t)topk->count;
    }
    if (key->title)
        row->key.title = key->title;
    if (topk_parts_add(&row->parts, part))
        row->weight += weight;
    else
        row->missed += weight;
    return row;
}

void topk_seal(struct topk *topk, size_t kept)
{
    keep(topk, kept, by_weight);
    for (size_t i = 0; topk->slots && i < topk->count; i++)
        topk_parts_seal(&topk->rows[i].parts);
    free(topk->slots);
    topk->slots = NULL;

    struct topk_row *rows =
        topk->count ? reallocarray(topk->rows, topk->count, sizeof(*rows)) : NULL;

    if (rows) {
        topk->rows = rows;
        topk->capacity = topk->count;
    }
}

size_t topk_bytes(const struct topk *topk)
{
    const size_t allocator_overhead = 16;
    size_t bytes = topk->capacity * (sizeof(struct topk_row) + allocator_overhead);

    for (size_t i = 0; i < topk->count; i++)
        bytes += topk->rows[i].parts.capacity * sizeof(struct topk_part);
    return bytes;
}

void topk_mark_texts(const struct topk *topk)
{
    for (size_t i = 0; i < topk->count; i++) {
        const struct topk_key *key = &topk->rows[i].key;

        pool_mark(key->group);
        pool_mark(key->title);
        pool_mark(key->process);
        pool_mark(key->symbol);
        pool_mark(key->object);
    }
}

void topk_free(struct topk *topk)
{
    while (topk->count)
        topk_parts_free(&topk->rows[--topk->count].parts);
    free(topk->rows);
    free(topk->slots);
    *topk = (struct topk){.limit = topk->limit};
}
