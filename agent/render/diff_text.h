/* A comparison as text, from its JSON. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/base/json.h"

void diff_write_text(const json_t *diff, struct buffer *out);
