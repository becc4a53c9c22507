/* Numbers, durations, sizes and truth values, as people and templating tools write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define UNITS_TEXT_SIZE 32

struct quantity {
    const char *expected; /* for messages, such as "a duration such as 500ms" */
    /* False unless the whole text is one such value, from 0 up. */
    bool (*parse)(const char *text, uint64_t *value);
    /* The one canonical form. Returns `text`. */
    const char *(*format)(uint64_t value, char text[UNITS_TEXT_SIZE]);
};

extern const struct quantity quantity_count;    /* 2000000, 2_000_000, 2e+06, 0x1e8480 */
extern const struct quantity quantity_duration; /* 1500ms, 1.5s, 1m30s; in nanoseconds */
extern const struct quantity quantity_size;     /* 4MiB, 4Mi, 500kB, 4096; in bytes */

bool units_parse_bool(const char *text, bool *value);
