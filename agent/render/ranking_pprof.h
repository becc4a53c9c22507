/* A ranking of code as a pprof profile. Each stack is a function, its process and its group. */
#pragma once

#include "agent/analysis/ranking.h"
#include "agent/base/buffer.h"

/* It needs profile_tables(). Check `out->failed`. */
void ranking_write_pprof(const struct summary *summary, const struct selection *selection,
                         struct buffer *out);
