/*
 * A bounded table of the heaviest keys. When it is full, the lighter half goes. A row's true weight
 * lies between `weight` and `weight` + `missed`, and that of a key without a row is at most
 * `floor`.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/model/topk_parts.h"

/* The texts are from a pool. What a table does not tell apart is 0. */
struct topk_key {
    const char *group, *title, *process, *symbol, *object;
    uint64_t line;
    int32_t pid;
    uint16_t offset, op;
};

struct topk_row {
    struct topk_key key;
    double weight, missed;
    uint64_t address; /* virtual, of a line */
    struct topk_parts parts;
};

/* Set `limit` in a zeroed one. */
struct topk {
    size_t limit;
    double floor;
    struct topk_row *rows;
    size_t count, capacity;
    uint32_t *slots; /* twice the capacity; a row's index plus 1, or 0 */
};

struct topk_row *topk_find(const struct topk *topk, const struct topk_key *key);
/* Adds `weight` and the part to the key's row, which is valid until the next change, or NULL. */
struct topk_row *topk_add(struct topk *topk, const struct topk_key *key,
                          const struct topk_part *part, double weight);
/*
 * Sorts the rows, the heaviest first, and keeps that many. Nothing can be found or added
 * afterwards.
 */
void topk_seal(struct topk *topk, size_t kept);

size_t topk_bytes(const struct topk *topk);
void topk_mark_texts(const struct topk *topk);
void topk_free(struct topk *topk);
