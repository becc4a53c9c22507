/* The functions of one ELF file, or of the kernel, by address. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collectors/api/sideband.h"

/* The files are other people's. A larger table of symbols, or of their names, is left unread. */
#define SYMBOLS_MAX_SECTION_BYTES ((size_t)48 * 1024 * 1024)
#define SYMBOLS_MAX_NAME_BYTES 1024
#define SYMBOLS_MAX_SEGMENTS 8

struct symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* an offset in `names` */
};

/* A zeroed one knows no symbol. */
struct symbol_table {
    struct symbol *symbols;
    size_t count;
    char *names;
    size_t name_bytes;

    struct segment {
        uint64_t offset, size, address;
    } segments[SYMBOLS_MAX_SEGMENTS]; /* those that hold code */
    size_t segment_count;
    uint8_t build_id[BUILD_ID_SIZE];
    uint8_t build_id_size;
    uint64_t text_address; /* of the kernel, which differs at each boot */
};

/* Each reads what it can, and leaves the descriptor open. */
void symbol_table_read_elf(struct symbol_table *table, int fd);
void symbol_table_read_kernel(struct symbol_table *table, int fd);

/* NULL if no function holds it. */
const char *symbol_at_address(const struct symbol_table *table, uint64_t address);
const char *symbol_at_offset(const struct symbol_table *table, uint64_t file_offset);

size_t symbol_table_bytes(const struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

/* For the readers: add each, and then finish. False once there is no room. */
bool symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
                      size_t length);
void symbol_table_finish(struct symbol_table *table);
