/* Go's own table of functions and lines, which a stripped program keeps. From Go 1.18 on. */
#pragma once

#include "collectors/symbols/reader/elf_file.h"
#include "collectors/symbols/reader/range_table.h"

/* A zeroed one knows nothing. Its texts point into the bytes. */
struct go_table {
    const uint8_t *bytes;
    size_t size;
    uint64_t function_count, text_start;
    uint64_t names_at, units_at, files_at, values_at, functions_at;
};

/* Each is false if there is none. */
bool go_table_parse(struct go_table *table, const uint8_t *bytes, size_t size);
bool go_table_find(struct go_table *table, const struct elf_file *file);

/* NULL if no function holds the address. Narrows `span` to where the answer is the same. */
const char *go_table_function(const struct go_table *table, uint64_t address, struct span *span);
/* The innermost file and line, or NULL. */
const char *go_table_line(const struct go_table *table, uint64_t address, int *line);
