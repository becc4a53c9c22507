/* The node-to-node matrix of the text report. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/summary.h"

/* Appends nothing if no load reached memory. */
void matrix_write_text(const struct sampler_summary *sampler, const struct topology *topology,
                       struct buffer *out);
