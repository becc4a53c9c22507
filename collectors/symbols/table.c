#include "collectors/symbols/table.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/base/array.h"
#include "collectors/host/files.h"

/* A symbol without a size ends at the next one, but not further away than this. */
#define ASSUMED_SIZE (64 * 1024)
#define MAX_SYMBOLS ((size_t)1024 * 1024)

bool symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
                      size_t length)
{
    if (table->count == MAX_SYMBOLS || table->name_bytes + length >= SYMBOLS_MAX_SECTION_BYTES)
        return false;

    char *text = ARRAY_EXTEND(table->names, table->name_bytes, length + 1);
    struct symbol *symbol = text ? ARRAY_APPEND(table->symbols, table->count) : NULL;

    if (!symbol)
        return false;
    memcpy(text, name, length);
    *symbol = (struct symbol){start, size > UINT32_MAX ? 0 : (uint32_t)size,
                              (uint32_t)(text - table->names)};
    return true;
}

/* Of several names for one function, the one that people write comes last, and so is found. */
static int by_start(const void *left, const void *right, void *names)
{
    const struct symbol *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (!a->size != !b->size)
        return a->size ? 1 : -1;

    size_t a_marks = strspn((char *)names + a->name, "_"),
           b_marks = strspn((char *)names + b->name, "_");

    return a_marks != b_marks ? (a_marks > b_marks ? -1 : 1)
                              : (a->name > b->name) - (a->name < b->name);
}

void symbol_table_finish(struct symbol_table *table)
{
    if (table->count)
        qsort_r(table->symbols, table->count, sizeof(*table->symbols), by_start, table->names);
}

/* Lines are "ADDRESS TYPE NAME", and every address is 0 for a reader who may not know. */
void symbol_table_read_kernel(struct symbol_table *table, int fd)
{
    int copy = dup(fd);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "r");
    char line[SYMBOLS_MAX_NAME_BYTES], *rest;

    while (file && fgets(line, sizeof(line), file)) {
        uint64_t address = strtoull(line, &rest, 16);

        if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
            continue;
        if (strcmp(rest + 3, "_text\n") == 0)
            table->text_address = address;
        if (!symbol_table_add(table, address, 0, rest + 3, strcspn(rest + 3, "\t\n"))) {
            table->count = 0; /* or the missing functions would pass for their neighbours */
            break;
        }
    }
    if (file)
        fclose(file);
    else if (copy >= 0)
        close(copy);
    symbol_table_finish(table);
}

const char *symbol_at_address(const struct symbol_table *table, uint64_t address)
{
    size_t low = 0;

    for (size_t high = table->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (table->symbols[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }

    const struct symbol *symbol = low ? &table->symbols[low - 1] : NULL;

    return symbol && address - symbol->start < (symbol->size ? symbol->size : ASSUMED_SIZE)
               ? table->names + symbol->name
               : NULL;
}

const char *symbol_at_offset(const struct symbol_table *table, uint64_t file_offset)
{
    for (size_t i = 0; i < table->segment_count; i++) {
        const struct segment *segment = &table->segments[i];

        if (file_offset - segment->offset < segment->size)
            return symbol_at_address(table, file_offset - segment->offset + segment->address);
    }
    return NULL;
}

size_t symbol_table_bytes(const struct symbol_table *table)
{
    return sizeof(*table) + table->count * sizeof(*table->symbols) + table->name_bytes;
}

void symbol_table_free(struct symbol_table *table)
{
    free(table->symbols);
    free(table->names);
    *table = (struct symbol_table){0};
}
