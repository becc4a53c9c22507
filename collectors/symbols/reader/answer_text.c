#include "collectors/symbols/reader/answer_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "collectors/symbols/reader/demangle.h"

void answer_text_clear(struct answer_text *text)
{
    text->length = 0;
    text->is_cut = false;
    text->bytes[0] = '\0';
}

void answer_text_printf(struct answer_text *text, const char *format, ...)
{
    size_t room = sizeof(text->bytes) - text->length;
    va_list arguments;

    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(text->bytes + text->length, room, format, arguments);

    va_end(arguments);
    text->is_cut |= length >= room;
    text->length += length < room ? length : room - 1;
}

void answer_text_add(struct answer_text *text, const char *foreign)
{
    const char *end = foreign + strnlen(foreign, DEMANGLED_SIZE);

    while (foreign < end) {
        const char *plain = foreign;

        while (foreign < end && *foreign != '\t' && *foreign != '\n')
            foreign++;
        answer_text_printf(text, "%.*s", (int)(foreign - plain), plain);
        if (foreign < end)
            answer_text_printf(text, "\\x%02x", *foreign++);
    }
}

void answer_text_add_symbol(struct answer_text *text, const char *symbol)
{
    char room[DEMANGLED_SIZE];

    answer_text_add(text, demangle(symbol, room));
}
