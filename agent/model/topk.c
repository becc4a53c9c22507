#include "agent/model/topk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/model/name_table.h"
#include "collectors/base/macros.h"

/* A pod's title may come late, and must not split its row. */
static bool is_same(const struct hit_key *a, const struct hit_key *b)
{
    return a->group == b->group && a->process == b->process && a->symbol == b->symbol &&
           a->object == b->object && a->line == b->line && a->pid == b->pid &&
           a->offset == b->offset && a->op == b->op;
}

static uint32_t hash_of(const struct hit_key *key)
{
    const uint64_t words[] = {(uintptr_t)key->group, (uintptr_t)key->symbol, key->line,
                              (uint64_t)key->pid << 16 | key->offset};
    uint64_t hash = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        hash = ((hash >> 32 | hash << 32) ^ words[i]) * HASH_MULTIPLIER;
    return (uint32_t)(hash >> 32);
}

static uint32_t *slot_of(const struct hitters *hitters, const struct hit_key *key)
{
    uint32_t *end = hitters->slots + 2 * hitters->capacity;
    uint32_t *slot = hitters->slots + (hash_of(key) * (uint64_t)(2 * hitters->capacity) >> 32);

    while (*slot && !is_same(&hitters->rows[*slot - 1].key, key))
        slot = slot + 1 < end ? slot + 1 : hitters->slots;
    return slot;
}

struct hit *hitters_find(const struct hitters *hitters, const struct hit_key *key)
{
    uint32_t index = hitters->slots ? *slot_of(hitters, key) : 0;

    return index ? &hitters->rows[index - 1] : NULL;
}

static int by_bound(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;

    return (a->weight + a->missed < b->weight + b->missed) -
           (a->weight + a->missed > b->weight + b->missed);
}

static int by_weight(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;

    return (a->weight < b->weight) - (a->weight > b->weight);
}

static void keep(struct hitters *hitters, size_t kept, int (*order)(const void *, const void *))
{
    if (hitters->count)
        qsort(hitters->rows, hitters->count, sizeof(*hitters->rows), order);
    while (hitters->count > kept) {
        struct hit *row = &hitters->rows[--hitters->count];

        hitters->floor = fmax(hitters->floor, row->weight + row->missed);
        hit_parts_free(&row->parts);
    }
}

static bool make_room(struct hitters *hitters)
{
    size_t capacity = hitters->capacity;

    if (capacity >= hitters->limit)
        capacity = hitters->limit;
    else
        capacity = 2 * capacity + 16 < hitters->limit ? 2 * capacity + 16 : hitters->limit;

    uint32_t *slots = calloc(2 * capacity, sizeof(*slots));
    struct hit *rows = slots ? reallocarray(hitters->rows, capacity, sizeof(*rows)) : NULL;

    if (!rows) {
        free(slots);
        return false;
    }
    free(hitters->slots);
    hitters->slots = slots;
    hitters->rows = rows;
    hitters->capacity = capacity;
    if (hitters->count == capacity)
        keep(hitters, capacity / 2, by_bound);
    for (size_t i = 0; i < hitters->count; i++)
        *slot_of(hitters, &rows[i].key) = (uint32_t)i + 1;
    return true;
}

struct hit *hitters_add(struct hitters *hitters, const struct hit_key *key,
                        const struct hit_part *part, double weight)
{
    struct hit *row = hitters_find(hitters, key);

    if (!row && (!hitters->rows || hitters->count == hitters->capacity) && !make_room(hitters)) {
        hitters->floor += weight;
        return NULL;
    }
    if (!row) {
        row = &hitters->rows[hitters->count++];
        *row = (struct hit){.key = *key, .missed = hitters->floor};
        *slot_of(hitters, key) = (uint32_t)hitters->count;
    }
    if (key->title)
        row->key.title = key->title;
    if (hit_parts_add(&row->parts, part))
        row->weight += weight;
    else
        row->missed += weight;
    return row;
}

void hitters_seal(struct hitters *hitters, size_t kept)
{
    keep(hitters, kept, by_weight);
    for (size_t i = 0; hitters->slots && i < hitters->count; i++)
        hit_parts_seal(&hitters->rows[i].parts);
    free(hitters->slots);
    hitters->slots = NULL;

    struct hit *rows =
        hitters->count ? reallocarray(hitters->rows, hitters->count, sizeof(*rows)) : NULL;

    if (rows) {
        hitters->rows = rows;
        hitters->capacity = hitters->count;
    }
}

size_t hitters_bytes(const struct hitters *hitters)
{
    const size_t allocator_overhead = 16;
    size_t bytes = hitters->capacity * (sizeof(struct hit) + allocator_overhead);

    for (size_t i = 0; i < hitters->count; i++)
        bytes += hitters->rows[i].parts.capacity * sizeof(struct hit_part);
    return bytes;
}

void hitters_mark_texts(const struct hitters *hitters)
{
    for (size_t i = 0; i < hitters->count; i++) {
        const struct hit_key *key = &hitters->rows[i].key;

        pool_mark(key->group);
        pool_mark(key->title);
        pool_mark(key->process);
        pool_mark(key->symbol);
        pool_mark(key->object);
    }
}

void hitters_free(struct hitters *hitters)
{
    while (hitters->count)
        hit_parts_free(&hitters->rows[--hitters->count].parts);
    free(hitters->rows);
    free(hitters->slots);
    *hitters = (struct hitters){.limit = hitters->limit};
}
