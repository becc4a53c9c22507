#include "agent/base/table.h"

#include <stdlib.h>

#include "agent/base/text.h"

static void add_cell(struct buffer *out, const struct table *table, size_t index, const char *text,
                     bool is_last)
{
    int width = table->columns[index < table->column_count ? index : table->column_count - 1].width;
    int padding = abs(width) > (int)strlen(text) ? abs(width) - (int)strlen(text) : 0;
    const char *before = index ? table->separator : table->start;

    if (before || index)
        buffer_add_text(out, before ? before : " ");
    if (width > 0)
        buffer_printf(out, "%*s", padding, "");
    text_add_printable(out, text);
    if (width < 0 && (!is_last || table->end))
        buffer_printf(out, "%*s", padding, "");
    if (is_last)
        buffer_add_text(out, table->end ? table->end : "\n");
}

void table_add_row(struct buffer *out, const struct table *table, const char *const *cells,
                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_cell(out, table, i, cells[i], i + 1 == count);
}

void table_add_headings(struct buffer *out, const struct table *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_cell(out, table, i, table->columns[i].heading, i + 1 == count);
}
