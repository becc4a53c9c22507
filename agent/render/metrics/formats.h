/* The encoders behind metrics_encode(). */
#pragma once

#include "agent/render/metrics/metrics.h"

void text_format_encode(const struct metrics_input *input, bool openmetrics, struct buffer *out);
void protobuf_format_encode(const struct metrics_input *input, struct buffer *out);
