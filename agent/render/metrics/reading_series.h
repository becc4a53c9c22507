/* The `emit` functions of the families that come from counters. `cell` is an enum meter_kind. */
#pragma once

#include "agent/render/metrics/walk.h"

void emit_meter_totals(struct walk *walk);
void emit_meter_levels(struct walk *walk);
