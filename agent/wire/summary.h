/* A summary as a message of the stream, and back. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/summary.h"

/* Appends an ibs.v1.StreamMessage. Check `out->failed`. */
void summary_encode(const struct summary *summary, struct buffer *out);

/*
 * Into a zeroed summary, with the rankings whose bits of enum rank_table are set. Returns as
 * summary_merge() does, or -EBADMSG. Free it either way.
 */
int summary_decode(struct summary *summary, const void *bytes, size_t size, unsigned tables);
