#include "config/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define WORD_LIMIT 63

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t row[WORD_LIMIT + 1];

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;

        for (size_t j = 0; j < b_length; j++) {
            size_t replace =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));

            diagonal = row[j + 1];
            row[j + 1] = least(replace, least(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void nearest_offer(struct nearest *nearest, const char *candidate, size_t length)
{
    size_t distance = edit_distance(nearest->typed, strnlen(nearest->typed, WORD_LIMIT), candidate,
                                    least(length, WORD_LIMIT));

    if (nearest->best[0] && distance >= nearest->distance)
        return;
    nearest->distance = distance;
    snprintf(nearest->best, sizeof(nearest->best), "%.*s", (int)length, candidate);
}

bool nearest_is_close(const struct nearest *nearest)
{
    return nearest->best[0] && nearest->distance <= (strlen(nearest->typed) + 1) / 2;
}
