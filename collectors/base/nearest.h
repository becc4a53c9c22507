/* Finds what a misspelt word was meant to be. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NEAREST_COUNT 3
#define NEAREST_WORD_SIZE 64

struct nearest {
    const char *typed;
    size_t count;
    char words[NEAREST_COUNT][NEAREST_WORD_SIZE]; /* the nearest first */
    size_t distances[NEAREST_COUNT];
};

/* Keeps the first `length` bytes of `candidate` if they are among the nearest so far. */
void nearest_offer(struct nearest *nearest, const char *candidate, size_t length);

/* True if the best candidate is near enough to be worth suggesting. */
bool nearest_is_close(const struct nearest *nearest);
/* True if it is one slip of the finger away, and not merely numbered differently. */
bool nearest_is_typo(const struct nearest *nearest);

struct nearest_list {
    char text[NEAREST_COUNT * (NEAREST_WORD_SIZE + 2)];
};

/* "a, b, c", or "none". It lives until the end of the statement. */
struct nearest_list nearest_list(const struct nearest *nearest);
