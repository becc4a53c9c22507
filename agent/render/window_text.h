/* A message of the stream as one line for a person. */
#pragma once

#include "agent/base/buffer.h"
#include "ibs/v1/telemetry.pb-c.h"

/* The line has no newline, and holds text from outside as it came. */
void text_form_add(struct buffer *line, const char *host_name,
                   const Ibs__V1__StreamMessage *message);
