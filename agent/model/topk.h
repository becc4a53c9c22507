/*
 * A bounded table of the heaviest keys. When it is full, the lighter half goes, apart from each
 * group's heaviest rows. A row's true weight is at least `weight`, and at most topk_error() more. A
 * key without a row weighs at most `floor`.
 */
#pragma once

#include <stddef.h>

#include "agent/model/thread_vote.h"
#include "agent/model/topk_parts.h"

enum key_name {
    KEY_GROUP,
    KEY_HOST, /* wherever there is a process id or an address, which mean nothing on another */
    KEY_PROCESS,
    KEY_SYMBOL,
    KEY_OBJECT,
    KEY_BUILD_ID,
    KEY_SOURCE, /* these two are frames */
    KEY_CALLERS,
    KEY_DATA,
    KEY_MAPPING, /* of the data */
    KEY_CAVEAT,  /* why a name is missing */
    KEY_TITLE,   /* of the group. It may come late, so it tells no two keys apart */
    KEY_NAME_COUNT
};

/* What a table does not tell apart is 0. */
struct topk_key {
    uint32_t names[KEY_NAME_COUNT]; /* numbers in a name table */
    uint64_t line;
    int32_t pid;
    uint16_t offset, op;
};

struct topk_row {
    struct topk_key key;
    double weight;
    double credit;              /* the part of the floor that it is known not to have missed */
    uint64_t address;           /* virtual, of a line */
    uint64_t code_offset;       /* in its file, the lowest that was sampled; 0 if there is none */
    struct thread_vote threads; /* of an access */
    struct topk_parts parts;
};

/* A zeroed one is empty, and has no limit. */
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
void topk_row_note_offset(struct topk_row *row, uint64_t code_offset);
double topk_error(const struct topk *topk, const struct topk_row *row);

/* Call it after changing keys, none of which may have become another's. */
void topk_reindex(struct topk *topk);
/* Gives each name the number `numbers[old]`. */
void topk_renumber(struct topk *topk, const uint32_t *numbers);

/* Sorts the rows, the heaviest first, and keeps that many. Nothing can be found or added later. */
void topk_seal(struct topk *topk, size_t kept);

void topk_free(struct topk *topk);
