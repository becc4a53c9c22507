/* The readings' part of a stream's window, in both directions. */
#pragma once

#include "agent/base/arena.h"
#include "agent/model/readings.h"
#include "ibs/v1/telemetry.pb-c.h"

void readings_encode(struct arena *arena, Ibs__V1__Window *window, const struct readings *readings);
/* Adds to the totals. Returns as readings_add() does. */
int readings_decode(struct readings *readings, const Ibs__V1__Window *window);
