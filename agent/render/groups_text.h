/* The busiest groups of cgroups, as text. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/summary.h"

/* Appends nothing if the sampler does not tell cgroups. */
void groups_write_text(const struct summary *summary, const struct sampler_summary *sampler,
                       struct buffer *out);
