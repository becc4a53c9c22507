/* The label values for what samples say. They are part of the public contract. */
#pragma once

#include <stddef.h>

/* Indexed by the enum of the same name. NULL where a value has no series. */
struct words {
    const char *const *names;
    size_t count;
};

extern const struct words mode_words;
extern const struct words op_words;
extern const struct words source_words;
extern const struct words dtlb_words;
extern const struct words page_size_words;
extern const struct words fetch_result_words;
extern const struct words fetch_level_words; /* by enum trait */
extern const struct words locality_words;
extern const struct words served_by_words;
extern const struct words export_result_words;

#define ID_WORD_SIZE 12

/* A node's or a socket's id in decimal, or "unknown". Returns `text`. */
const char *id_word(int id, char text[ID_WORD_SIZE]);
