/* The busiest groups of cgroups, as text. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/snapshot.h"

/* Appends nothing if the sampler does not tell cgroups. */
void groups_write(const struct snapshot *snapshot, size_t sampler, struct buffer *out);
