/* The groups' part of a stream's window, in both directions. */
#pragma once

#include "agent/base/arena.h"
#include "agent/collect/aggregation/aggregator.h"
#include "ibs/v1/telemetry.pb-c.h"

void groups_encode(struct arena *arena, Ibs__V1__Window *window,
                   const struct aggregator *aggregator);
/* The window's samplers must have their accounts. Returns 0 or -ENOMEM. */
int groups_decode(struct aggregator *aggregator, const Ibs__V1__Window *window);
