/* The node-to-node matrix of the text report. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/snapshot.h"

/* Appends nothing if no load reached memory. */
void matrix_write(const struct sampler_totals *sampler, const struct topology *topology,
                  struct buffer *out);
