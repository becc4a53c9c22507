/* The contended cache lines, and who reads and writes each. */
#pragma once

#include "agent/analysis/ranking.h"

struct cache_lines {
    struct ranking lines;
    struct ranking accesses; /* everyone's, whatever is selected */
    bool picks_tenants;
    struct map touched; /* the lines that those tenants access */
};

/* False if there is no memory. Free it either way. */
bool cache_lines_of(struct cache_lines *lines, const struct summary *summary,
                    const struct selection *selection);
/* A line belongs to nobody, so a selection of tenants takes those that they touch. */
bool cache_lines_is_selected(const struct cache_lines *lines, const struct topk_row *line);
bool cache_lines_is_access_to(const struct cache_lines *lines, const struct topk_row *access,
                              const struct topk_row *line);
void cache_lines_free(struct cache_lines *lines);
