#include "collectors/symbols/symtab_cache.h"

#include <stdlib.h>
#include <sys/stat.h>

struct cached_symtab {
    struct cached_symtab *older;
    struct stat file;
    struct symbol_table table;
};

/* A file that is built anew often gets its old inode back. */
static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

const struct symbol_table *symtab_cache_get(struct symtab_cache *cache, int fd)
{
    struct stat file;

    if (fstat(fd, &file) || !S_ISREG(file.st_mode))
        return NULL;
    for (const struct cached_symtab *one = cache->newest; one; one = one->older)
        if (is_same(&one->file, &file))
            return &one->table;

    struct cached_symtab *one = symtab_cache_is_full(cache) ? NULL : malloc(sizeof(*one));

    if (!one)
        return NULL;
    *one = (struct cached_symtab){.older = cache->newest, .file = file};
    symbol_table_read_elf(&one->table, fd);
    cache->newest = one;
    cache->count++;
    cache->bytes += symbol_table_bytes(&one->table);
    return &one->table;
}

bool symtab_cache_is_full(const struct symtab_cache *cache)
{
    return cache->count >= SYMTAB_CACHE_MAX_FILES || cache->bytes >= SYMTAB_CACHE_MAX_BYTES;
}

void symtab_cache_clear(struct symtab_cache *cache)
{
    for (struct cached_symtab *one = cache->newest, *older; one; one = older) {
        older = one->older;
        symbol_table_free(&one->table);
        free(one);
    }
    *cache = (struct symtab_cache){0};
}
