/* A summary as a protobuf message, and back. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/summary.h"

/* Appends an ibs.v1.Summary. Check `out->failed`. */
void summary_encode(const struct summary *summary, struct buffer *out);

/* Into a zeroed summary. Returns as summary_merge() does, or -EBADMSG. Free it either way. */
int summary_decode(struct summary *summary, const void *bytes, size_t size);
