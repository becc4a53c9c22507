/* The text of one answer, of a bounded length. */
#pragma once

#include "collectors/symbols/protocol.h"

/* Empty it with answer_text_clear() first. */
struct answer_text {
    size_t length;
    bool is_cut;
    char bytes[ITEM_MAX_TEXT_BYTES];
};

void answer_text_clear(struct answer_text *text);
__attribute__((format(printf, 2, 3))) void answer_text_printf(struct answer_text *text,
                                                              const char *format, ...);
/* Text from a file. Tabs and line ends part the fields of frames, so they become \xNN. */
void answer_text_add(struct answer_text *text, const char *foreign);
/* The same, demangled. */
void answer_text_add_symbol(struct answer_text *text, const char *symbol);
