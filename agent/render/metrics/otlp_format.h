/* The metrics as an OTLP request: cumulative sums, gauges and histograms. */
#pragma once

#include "agent/render/metrics/metrics.h"

#define OTLP_MAX_RESOURCE_ATTRIBUTES 32

struct otlp_stamp {
    const char *host_name;
    int64_t start_wall_ns;
    int64_t now_wall_ns;
    const struct pairs *resource; /* they replace our own attributes of the same names */
    bool has_explicit_buckets;
};

/* Returns whether it holds a histogram. Check `out->failed`. */
bool otlp_encode(const struct metrics_input *input, const struct otlp_stamp *stamp,
                 struct buffer *out);
