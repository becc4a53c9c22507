#include "agent/base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

void text_init(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

void text_add_printable(struct buffer *buffer, const char *text)
{
    for (size_t left = strlen(text), length; left; text += length, left -= length) {
        mbstate_t state = {0};
        wchar_t character;

        length = mbrtowc(&character, text, left, &state);
        if (length <= left && iswprint((wint_t)character)) {
            buffer_add(buffer, text, length);
        } else {
            buffer_printf(buffer, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
    }
}

void text_print_line(FILE *out, const char *format, ...)
{
    struct buffer line = {0};
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    va_end(arguments);

    text_add_printable(&line, text ? text : "out of memory");
    fprintf(out, "%s\n", buffer_text(&line));
    buffer_free(&line);
    free(text);
}
