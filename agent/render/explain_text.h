/* A verdict and its findings as text, from their JSON. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/base/json.h"

void explain_write_text(const json_t *answer, struct buffer *out);
