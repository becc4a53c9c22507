/* A sampler's rankings, in both directions. */
#pragma once

#include "agent/base/arena.h"
#include "agent/model/rankings.h"
#include "ibs/v1/telemetry.pb-c.h"

void rankings_encode(struct arena *arena, Ibs__V1__SamplerSummary *to,
                     const struct rankings *rankings);

/* The tables whose bits are set, into empty ones without a limit. Returns 0, -ENOMEM or -EBADMSG.
 */
int rankings_decode(struct rankings *rankings, const Ibs__V1__SamplerSummary *from,
                    size_t name_count, unsigned tables);
