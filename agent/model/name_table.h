/* Holds each name once, so that rows can share it and compare it by its number. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collectors/base/map.h"

#define NAME_NONE 0

/* A zeroed one is empty. Names are numbered from 1, and may hold any bytes. */
struct name_table {
    char *texts;
    size_t text_bytes;
    uint32_t *offsets;
    size_t count;
    struct map numbers; /* empty once it is sealed */
    uint32_t *recent;   /* by where a text lay, the number that it had */
};

/* NULL gives NAME_NONE. False if there is no room. The table must not be sealed. */
bool name_table_add(struct name_table *table, const char *text, uint32_t *number);
/* NULL for NAME_NONE. Valid until the next name is added. */
const char *name_table_text(const struct name_table *table, uint32_t number);
/* Frees what only adding needs. */
void name_table_seal(struct name_table *table);

void name_table_free(struct name_table *table);
