/* The readings of a window, in both directions. */
#pragma once

#include "agent/base/arena.h"
#include "agent/model/readings.h"
#include "ibs/v1/telemetry.pb-c.h"

/* What has no count or no level is left out. */
void readings_encode(struct arena *arena, Ibs__V1__Window *window, const struct readings *readings);

/* Adds them. A family that only a later release has is left out. Returns as readings_add() does. */
int readings_decode(struct readings *readings, const Ibs__V1__Window *window);
