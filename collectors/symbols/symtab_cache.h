/* The symbol tables that have been read, one for each file however many processes map it. */
#pragma once

#include "collectors/symbols/table.h"

#define SYMTAB_CACHE_MAX_BYTES ((size_t)96 * 1024 * 1024)
#define SYMTAB_CACHE_MAX_FILES 4096

struct symtab_cache {
    struct cached_symtab *newest;
    size_t count, bytes;
};

/* The table of this open file, valid until the cache is cleared. NULL if there is no room. */
const struct symbol_table *symtab_cache_get(struct symtab_cache *cache, int fd);
bool symtab_cache_is_full(const struct symtab_cache *cache);
void symtab_cache_clear(struct symtab_cache *cache);
