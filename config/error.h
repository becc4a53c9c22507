/* What is wrong with a configuration, and where. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct position {
    size_t line; /* both count from 1 */
    size_t column;
};

struct config_error {
    struct position at;
    char message[512]; /* may quote the file, control characters and all */
};

/* Always returns false, so that a parser can return it. */
__attribute__((format(printf, 3, 4))) bool config_fail(struct config_error *error,
                                                       struct position at, const char *format, ...);
