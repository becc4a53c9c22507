/* Lists of texts, as the configuration and the command line give them. */
#pragma once

#include <stddef.h>

struct string_list {
    char **items;
    size_t count;
};

struct pair {
    char *name;
    char *value;
};

#define MAX_CONSTANT_LABELS 32 /* every series repeats them */

struct pairs {
    struct pair *items; /* sorted by name */
    size_t count;
};
