/* Each sampler of a summary, as text. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/summary.h"

void summary_write_samplers(const struct summary *summary, struct buffer *out);

bool summary_has_memory_samples(const struct summary *summary);
