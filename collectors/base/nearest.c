#include "collectors/base/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool differ(char a, char b)
{
    return tolower((unsigned char)a) != tolower((unsigned char)b);
}

/* Levenshtein's, ignoring case, with a swap of neighbours as one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, NEAREST_WORD_SIZE - 1), b_length = strlen(b);
    size_t rows[3][NEAREST_WORD_SIZE] = {{0}};

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] =
                least(above[j - 1] + differ(a[i - 1], b[j - 1]), least(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && !differ(a[i - 1], b[j - 2]) && !differ(a[i - 2], b[j - 1]))
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void nearest_offer(struct nearest *nearest, const char *candidate, size_t length)
{
    char word[NEAREST_WORD_SIZE];

    snprintf(word, sizeof(word), "%.*s", (int)length, candidate);

    size_t distance = edit_distance(nearest->typed, word), at = 0;

    for (; at < nearest->count && nearest->distances[at] <= distance; at++)
        if (strcasecmp(nearest->words[at], word) == 0)
            return;
    if (at == NEAREST_COUNT)
        return;
    nearest->count = least(nearest->count + 1, NEAREST_COUNT);
    for (size_t i = nearest->count - 1; i > at; i--) {
        memcpy(nearest->words[i], nearest->words[i - 1], sizeof(word));
        nearest->distances[i] = nearest->distances[i - 1];
    }
    memcpy(nearest->words[at], word, sizeof(word));
    nearest->distances[at] = distance;
}

bool nearest_is_close(const struct nearest *nearest)
{
    return nearest->count && nearest->distances[0] <= (strlen(nearest->typed) + 1) / 2;
}

bool nearest_is_typo(const struct nearest *nearest)
{
    const char *typed = nearest->typed, *best = nearest->words[0];

    if (!nearest->count || nearest->distances[0] > 1)
        return false;
    while (*typed && !differ(*typed, *best))
        typed++, best++;
    return !isdigit((unsigned char)*typed) && !isdigit((unsigned char)*best);
}

struct nearest_list nearest_list(const struct nearest *nearest)
{
    struct nearest_list list = {"none"};

    for (size_t i = 0, length = 0; i < nearest->count; i++)
        length += (size_t)snprintf(list.text + length, sizeof(list.text) - length, "%s%s",
                                   i ? ", " : "", nearest->words[i]);
    return list;
}
