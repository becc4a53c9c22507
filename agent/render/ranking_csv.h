/* A ranking as flat rows. The columns are the same for every kind, so one table takes them all. */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/buffer.h"

void ranking_write_csv_heading(struct buffer *out);
/* Not for cache lines. What a reader must know of the rows goes into `notes`. */
void ranking_write_csv(const struct summary *summary, const struct rank_query *query,
                       struct buffer *out, struct notes *notes);
