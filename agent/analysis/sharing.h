/* Whether the threads that fight over a cache line want the same bytes of it. */
#pragma once

#include "agent/analysis/cache_lines.h"

enum sharing {
    SHARING_UNKNOWN,
    SHARING_FALSE,
    SHARING_TRUE,
    SHARING_MIXED,
    SHARING_COUNT
};

extern const char *const sharing_names[SHARING_COUNT];

enum sharing sharing_of(const struct cache_lines *lines, const struct topk_row *line);
