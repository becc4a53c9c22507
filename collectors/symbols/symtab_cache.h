/* The symbol tables that have been read, one for each file however many processes map it. */
#pragma once

#include "collectors/symbols/table.h"

#define SHELF_MAX_BYTES ((size_t)96 * 1024 * 1024)
#define SHELF_MAX_FILES 4096

struct shelf {
    struct shelved *newest;
    size_t count, bytes;
};

/* The table of this open file, valid until the shelf is cleared. NULL if there is no room. */
const struct symbol_table *shelf_get(struct shelf *shelf, int fd);
bool shelf_is_full(const struct shelf *shelf);
void shelf_clear(struct shelf *shelf);
