/* A message of the stream as one line for a person. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/summary.h"
#include "ibs/v1/telemetry.pb-c.h"

/*
 * `window` is the summary of a window's message, or NULL if that cannot be added up. The line has
 * no newline, and holds text from outside as it came.
 */
void window_text_add(struct buffer *line, const char *host_name,
                     const Ibs__V1__StreamMessage *message, const struct summary *window);
