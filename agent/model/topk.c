#include "agent/model/topk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/macros.h"

static bool is_same(const struct topk_key *a, const struct topk_key *b)
{
    return memcmp(a->names, b->names, KEY_TITLE * sizeof(*a->names)) == 0 && a->line == b->line &&
           a->pid == b->pid && a->offset == b->offset && a->op == b->op;
}

static uint32_t hash_of(const struct topk_key *key)
{
    const uint32_t *names = key->names;
    const uint64_t words[] = {(uint64_t)(names[KEY_GROUP] ^ names[KEY_DATA] << 16) << 32 |
                                  (names[KEY_SYMBOL] ^ names[KEY_PROCESS] << 16),
                              (uint64_t)(names[KEY_SOURCE] ^ names[KEY_HOST] << 16) << 32 |
                                  (names[KEY_CALLERS] ^ names[KEY_OBJECT] << 16),
                              key->line ^ (uint64_t)key->pid << 24 ^ (uint64_t)key->offset << 56};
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

    return (a->weight - a->credit < b->weight - b->credit) -
           (a->weight - a->credit > b->weight - b->credit);
}

static int by_weight(const void *left, const void *right)
{
    const struct topk_row *a = left, *b = right;

    return (a->weight < b->weight) - (a->weight > b->weight);
}

void topk_row_note_offset(struct topk_row *row, uint64_t code_offset)
{
    if (code_offset && (!row->code_offset || code_offset < row->code_offset))
        row->code_offset = code_offset;
}

double topk_error(const struct topk *topk, const struct topk_row *row)
{
    return fmax(0, topk->floor - row->credit);
}

/*
 * Half of the places go to the first rows of each group, in equal numbers, or up to three quarters
 * if each gets only one. So a light group keeps its heaviest code. This moves those to the front,
 * and keeps the order of the rest.
 */
static void favour_each_group(struct topk *topk, size_t kept)
{
    uint32_t last_group = 0;
    size_t group_count = 0, favoured = 0, passed = 0;

    for (size_t i = 0; i < topk->count; i++)
        if (topk->rows[i].key.names[KEY_GROUP] > last_group)
            last_group = topk->rows[i].key.names[KEY_GROUP];

    size_t *counts = calloc((size_t)last_group + 1, sizeof(*counts));
    struct topk_row *rest = calloc(topk->count, sizeof(*rest));

    for (size_t i = 0; counts && i < topk->count; i++)
        group_count += counts[topk->rows[i].key.names[KEY_GROUP]]++ == 0;
    if (rest && group_count > 1) {
        size_t quota = group_count < kept / 2 ? kept / 2 / group_count : 1;

        memset(counts, 0, ((size_t)last_group + 1) * sizeof(*counts));
        for (size_t i = 0; i < topk->count; i++)
            if (favoured < kept - kept / 4 && counts[topk->rows[i].key.names[KEY_GROUP]]++ < quota)
                topk->rows[favoured++] = topk->rows[i];
            else
                rest[passed++] = topk->rows[i];
        memcpy(topk->rows + favoured, rest, passed * sizeof(*rest));
    }
    free(counts);
    free(rest);
}

static void sort(struct topk *topk, int (*order)(const void *, const void *))
{
    if (topk->count)
        qsort(topk->rows, topk->count, sizeof(*topk->rows), order);
}

static void keep(struct topk *topk, size_t kept, int (*order)(const void *, const void *))
{
    double rise = 0;

    sort(topk, order);
    favour_each_group(topk, kept);
    while (topk->count > kept) {
        struct topk_row *row = &topk->rows[--topk->count];

        rise = fmax(rise, row->weight - row->credit);
        topk_parts_free(&row->parts);
    }
    topk->floor += rise;
    for (size_t i = 0; i < topk->count; i++)
        topk->rows[i].credit += rise;
}

static void fill_slots(struct topk *topk)
{
    for (size_t i = 0; i < topk->count; i++)
        *slot_of(topk, &topk->rows[i].key) = (uint32_t)i + 1;
}

static bool make_room(struct topk *topk)
{
    size_t limit = topk->limit ? topk->limit : UINT32_MAX / 2;
    size_t capacity = 2 * topk->capacity + 16 < limit ? 2 * topk->capacity + 16 : limit;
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
    fill_slots(topk);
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
        *row = (struct topk_row){.key = *key};
        *slot_of(topk, key) = (uint32_t)topk->count;
    }
    if (key->names[KEY_TITLE])
        row->key.names[KEY_TITLE] = key->names[KEY_TITLE];
    if (!topk_parts_add(&row->parts, part)) {
        row->credit -= weight;
        return NULL;
    }
    row->weight += weight;
    return row;
}

void topk_seal(struct topk *topk, size_t kept)
{
    if (topk->count > kept)
        keep(topk, kept, by_weight);
    sort(topk, by_weight);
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

void topk_reindex(struct topk *topk)
{
    if (topk->slots) {
        memset(topk->slots, 0, 2 * topk->capacity * sizeof(*topk->slots));
        fill_slots(topk);
    }
}

void topk_renumber(struct topk *topk, const uint32_t *numbers)
{
    for (size_t i = 0; i < topk->count; i++)
        for (size_t name = 0; name < KEY_NAME_COUNT; name++)
            topk->rows[i].key.names[name] = numbers[topk->rows[i].key.names[name]];
    topk_reindex(topk);
}

void topk_free(struct topk *topk)
{
    while (topk->count)
        topk_parts_free(&topk->rows[--topk->count].parts);
    free(topk->rows);
    free(topk->slots);
    *topk = (struct topk){.limit = topk->limit};
}
