#include "agent/model/name_table.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"
#include "collectors/base/macros.h"

#define RECENT_BITS 13
/* A smaller table stays in the CPU's cache by itself. */
#define RECENT_FROM_COUNT 64

static uint32_t append(struct name_table *table, const char *text, size_t length)
{
    char *copy = table->text_bytes + length < UINT32_MAX
                     ? ARRAY_EXTEND(table->texts, table->text_bytes, length + 1)
                     : NULL;
    uint32_t *offset = copy ? ARRAY_APPEND(table->offsets, table->count) : NULL;

    if (!offset)
        return NAME_NONE;
    memcpy(copy, text, length);
    *offset = (uint32_t)(copy - table->texts);
    return (uint32_t)table->count;
}

static uint32_t find_or_append(struct name_table *table, const char *text)
{
    size_t length = strlen(text);
    uint32_t *known = map_insert(&table->numbers, text, length, sizeof(*known));

    if (known && *known == NAME_NONE)
        *known = append(table, text, length);
    return known ? *known : NAME_NONE;
}

/* Each sample brings its names again, mostly at the same addresses, which spares hashing them. */
bool name_table_add(struct name_table *table, const char *text, uint32_t *number)
{
    uint32_t none = NAME_NONE, *recent = &none;

    if (text && !table->recent && table->count >= RECENT_FROM_COUNT)
        table->recent = calloc(BIT(RECENT_BITS), sizeof(*table->recent));
    if (text && table->recent)
        recent = &table->recent[(uintptr_t)text * HASH_MULTIPLIER >> (64 - RECENT_BITS)];
    if (text && (*recent == NAME_NONE || strcmp(name_table_text(table, *recent), text) != 0))
        *recent = find_or_append(table, text);
    *number = *recent;
    return !text || *number != NAME_NONE;
}

const char *name_table_text(const struct name_table *table, uint32_t number)
{
    return number == NAME_NONE ? NULL : table->texts + table->offsets[number - 1];
}

void name_table_seal(struct name_table *table)
{
    map_free(&table->numbers);
    free(table->recent);
    table->recent = NULL;
}

void name_table_free(struct name_table *table)
{
    free(table->texts);
    free(table->offsets);
    name_table_seal(table);
    *table = (struct name_table){0};
}
