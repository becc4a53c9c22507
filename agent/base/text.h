/* Makes text from outside safe to show. */
#pragma once

#include <stdio.h>

#include "agent/base/buffer.h"

/* Call once, before any thread. */
void text_init(void);

/* Appends `text` as printable UTF-8: each byte of anything else becomes \xNN. */
void text_add_printable(struct buffer *buffer, const char *text);

/* The same into an array, cut after the last character that fits. */
void text_copy_printable(char *to, size_t size, const char *text);

/* Cuts the blanks off its end, and returns what follows those at its start. */
char *text_trim(char *text);

/* Appends "&NAME=VALUE" to a URL, percent-encoded. A NULL value appends nothing. */
void text_add_parameter(struct buffer *url, const char *name, const char *value);

/* Appends it so that a shell takes it as one word, and does nothing else with it. */
void text_add_shell_word(struct buffer *command, const char *word);
/* Appends words as lines of at most 80 columns, the first behind `first` and the rest indented as
 * far. */
void text_add_paragraph(struct buffer *out, const char *first, const char *words);

/* Prints one line, made printable, so that nothing in it can drive a terminal. */
__attribute__((format(printf, 2, 3))) void text_print_line(FILE *out, const char *format, ...);
