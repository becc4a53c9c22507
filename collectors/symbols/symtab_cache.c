#include "collectors/symbols/symtab_cache.h"

#include <stdlib.h>
#include <sys/stat.h>

struct shelved {
    struct shelved *older;
    struct stat file;
    struct symbol_table table;
};

/* A file that is built anew often gets its old inode back. */
static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

const struct symbol_table *shelf_get(struct shelf *shelf, int fd)
{
    struct stat file;

    if (fstat(fd, &file) || !S_ISREG(file.st_mode))
        return NULL;
    for (const struct shelved *one = shelf->newest; one; one = one->older)
        if (is_same(&one->file, &file))
            return &one->table;

    struct shelved *one = shelf_is_full(shelf) ? NULL : malloc(sizeof(*one));

    if (!one)
        return NULL;
    *one = (struct shelved){.older = shelf->newest, .file = file};
    symbol_table_read_elf(&one->table, fd);
    shelf->newest = one;
    shelf->count++;
    shelf->bytes += symbol_table_bytes(&one->table);
    return &one->table;
}

bool shelf_is_full(const struct shelf *shelf)
{
    return shelf->count >= SHELF_MAX_FILES || shelf->bytes >= SHELF_MAX_BYTES;
}

void shelf_clear(struct shelf *shelf)
{
    for (struct shelved *one = shelf->newest, *older; one; one = older) {
        older = one->older;
        symbol_table_free(&one->table);
        free(one);
    }
    *shelf = (struct shelf){0};
}
