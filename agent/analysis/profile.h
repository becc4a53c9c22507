/*
 * All that is known of where the weight fell. A table with lines or stacks drops more rows than one
 * of functions does, so each coarser table adds what the finer ones lack.
 */
#pragma once

#include "agent/analysis/ranking.h"

/* As bits of enum rank_table. */
unsigned profile_tables(const struct selection *selection);

/* Calls `take` for each piece, of which none overlaps another. False if there is no memory. */
bool profile_walk(const struct ranking *ranking, const struct selection *selection,
                  void (*take)(void *context, const struct topk_row *row,
                               struct row_figures figures),
                  void *context);
