/* The metrics as an OTLP request: cumulative sums, gauges and exponential histograms. */
#pragma once

#include "agent/render/metrics/metrics.h"

struct otlp_stamp {
    const char *host_name;
    int64_t start_wall_ns;
    int64_t now_wall_ns;
};

/* Check `out->failed`. */
void otlp_encode(const struct metrics_input *input, const struct otlp_stamp *stamp,
                 struct buffer *out);
