#include "agent/model/name_table.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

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

bool name_table_add(struct name_table *table, const char *text, uint32_t *number)
{
    size_t length = text ? strlen(text) : 0;
    uint32_t *known = text ? map_insert(&table->numbers, text, length, sizeof(*known)) : NULL;

    if (known && *known == NAME_NONE)
        *known = append(table, text, length);
    *number = known ? *known : NAME_NONE;
    return !text || *number != NAME_NONE;
}

const char *name_table_text(const struct name_table *table, uint32_t number)
{
    return number == NAME_NONE ? NULL : table->texts + table->offsets[number - 1];
}

void name_table_seal(struct name_table *table)
{
    map_free(&table->numbers);
}

size_t name_table_bytes(const struct name_table *table)
{
    return table->text_bytes + table->count * sizeof(*table->offsets);
}

void name_table_free(struct name_table *table)
{
    free(table->texts);
    free(table->offsets);
    map_free(&table->numbers);
    *table = (struct name_table){0};
}
