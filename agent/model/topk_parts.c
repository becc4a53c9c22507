#include "agent/model/topk_parts.h"

#include <stdlib.h>

#include "collectors/base/macros.h"

static uint64_t key_of(const struct topk_part *part)
{
    return (uint64_t)(uint16_t)part->cpu_node << 32 | (uint64_t)(uint16_t)part->mem_node << 16 |
           (uint64_t)part->source << 8 | part->hitm;
}

static size_t first_slot(const struct topk_parts *parts, uint64_t key)
{
    return (key * HASH_MULTIPLIER >> 32) * parts->capacity >> 32;
}

void topk_parts_prefetch(const struct topk_parts *parts, const struct topk_part *part)
{
    if (parts->slots)
        __builtin_prefetch(&parts->slots[first_slot(parts, key_of(part))], 1);
}

/* The slot that has the key, or else a free one. NULL if there is neither. */
static struct topk_part *slot_of(const struct topk_parts *parts, uint64_t key)
{
    size_t first = first_slot(parts, key);

    for (size_t i = first; i < first + parts->capacity; i++) {
        struct topk_part *slot = &parts->slots[i & (parts->capacity - 1)];

        if (!slot->is_used || key_of(slot) == key)
            return slot;
    }
    return NULL;
}

static bool grow(struct topk_parts *parts)
{
    struct topk_parts grown = {NULL, parts->count, parts->capacity ? 2 * parts->capacity : 1};

    grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < parts->capacity; i++)
        if (parts->slots[i].is_used)
            *slot_of(&grown, key_of(&parts->slots[i])) = parts->slots[i];
    free(parts->slots);
    *parts = grown;
    return true;
}

bool topk_parts_add(struct topk_parts *parts, const struct topk_part *part)
{
    struct topk_part *slot = slot_of(parts, key_of(part));

    if (slot && slot->is_used) {
        topk_part_add(slot, part);
        return true;
    }
    /* Most rows have a part or two, so a small table may fill up. */
    if (!slot || parts->count >= parts->capacity - parts->capacity / 4) {
        if (!grow(parts))
            return false;
        slot = slot_of(parts, key_of(part));
    }
    *slot = *part;
    slot->is_used = true;
    parts->count++;
    return true;
}

static int by_key(const void *left, const void *right)
{
    return (key_of(left) > key_of(right)) - (key_of(left) < key_of(right));
}

void topk_parts_seal(struct topk_parts *parts)
{
    size_t count = 0;

    for (size_t i = 0; i < parts->capacity; i++)
        if (parts->slots[i].is_used)
            parts->slots[count++] = parts->slots[i];
    if (!count)
        return;
    qsort(parts->slots, count, sizeof(*parts->slots), by_key);

    struct topk_part *slots = reallocarray(parts->slots, count, sizeof(*slots));

    parts->slots = slots ? slots : parts->slots;
    parts->capacity = parts->count;
}

void topk_parts_free(struct topk_parts *parts)
{
    free(parts->slots);
    *parts = (struct topk_parts){0};
}
