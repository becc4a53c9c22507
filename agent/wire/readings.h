/* The meters' part of a stream's window, in both directions. */
#pragma once

#include "agent/base/arena.h"
#include "agent/model/readings.h"
#include "ibs/v1/telemetry.pb-c.h"

void meters_encode(struct arena *arena, Ibs__V1__Window *window, const struct meters *meters);
/* Adds to the totals. Returns as meters_add() does. */
int meters_decode(struct meters *meters, const Ibs__V1__Window *window);
