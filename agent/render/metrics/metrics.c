#include "agent/render/metrics/metrics.h"

#include "agent/render/metrics/formats.h"

void metrics_encode(const struct metrics_input *input, enum metrics_format format,
                    struct buffer *out)
{
    if (format == FORMAT_PROTOBUF)
        protobuf_format_encode(input, out);
    else
        text_format_encode(input, format == FORMAT_OPENMETRICS, out);
}
