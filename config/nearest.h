/* Finds what a misspelt word was meant to be. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct nearest {
    const char *typed;
    char best[64]; /* "" until something has been offered */
    size_t distance;
};

/* Keeps the first `length` bytes of `candidate` if they are the nearest so far. */
void nearest_offer(struct nearest *nearest, const char *candidate, size_t length);

/* True if the best candidate is near enough to pass for a typo. */
bool nearest_is_close(const struct nearest *nearest);
