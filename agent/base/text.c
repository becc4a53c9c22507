#include "agent/base/text.h"

#include <ctype.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>
#include <wctype.h>

#define PARAGRAPH_COLUMNS 80

void text_init(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

/* The C library calls these printable, but they reverse the text that follows them. */
static bool is_direction_mark(wchar_t character)
{
    return character == 0x61c || character == 0x200e || character == 0x200f ||
           (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* Writes the printable form of the next character, and moves past it. */
static void take_character(const char **text, char printable[MB_LEN_MAX + 1])
{
    size_t left = strnlen(*text, MB_LEN_MAX);
    mbstate_t state = {0};
    wchar_t character;
    size_t length = mbrtowc(&character, *text, left, &state);

    if (length <= left && iswprint((wint_t)character) && !is_direction_mark(character)) {
        *(char *)mempcpy(printable, *text, length) = '\0';
        *text += length;
    } else {
        snprintf(printable, MB_LEN_MAX + 1, "\\x%02x", (unsigned char)*(*text)++);
    }
}

void text_add_printable(struct buffer *buffer, const char *text)
{
    for (char printable[MB_LEN_MAX + 1]; *text; buffer_add_text(buffer, printable))
        take_character(&text, printable);
}

void text_copy_printable(char *to, size_t size, const char *text)
{
    const char *end = to + size;

    /* Nearly all of every name, and a history has hundreds in each minute. */
    while (*text >= ' ' && *text <= '~' && to + 1 < end)
        *to++ = *text++;
    *to = '\0';
    for (char printable[MB_LEN_MAX + 1]; *text; to = stpcpy(to, printable)) {
        take_character(&text, printable);
        if (strlen(printable) >= (size_t)(end - to))
            return;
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

    text_add_printable(&line, text ? text : "");
    fprintf(out, "%s\n", text && !line.failed ? buffer_text(&line) : "out of memory");
    buffer_free(&line);
    free(text);
}

void text_add_parameter(struct buffer *url, const char *name, const char *value)
{
    if (value)
        buffer_printf(url, "&%s=", name);
    for (; value && *value; value++)
        buffer_printf(url, isalnum((unsigned char)*value) ? "%c" : "%%%02x", (unsigned char)*value);
}

void text_add_shell_word(struct buffer *command, const char *word)
{
    if (*word &&
        !word[strspn(word,
                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@=")]) {
        buffer_add_text(command, word);
        return;
    }
    buffer_add_text(command, "'");
    for (; *word; word++)
        if (*word == '\'')
            buffer_add_text(command, "'\\''");
        else
            buffer_add(command, word, 1);
    buffer_add_text(command, "'");
}

void text_add_paragraph(struct buffer *out, const char *first, const char *words)
{
    size_t indent = strlen(first), column = indent;

    buffer_add_text(out, first);
    for (size_t length; (length = strcspn(words += strspn(words, " "), " ")); words += length) {
        if (column > indent && column + length >= PARAGRAPH_COLUMNS) {
            buffer_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        buffer_printf(out, "%s%.*s", column > indent ? " " : "", (int)length, words);
        column += length + (column > indent);
    }
    buffer_add_text(out, "\n");
}

char *text_trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = '\0';
    return text;
}
