/* The `emit` function of the families that come from readings. */
#pragma once

#include "agent/render/metrics/walk.h"

/* A counter gives the counts of its `readings`, and a gauge their levels. */
void emit_readings(struct walk *walk);
