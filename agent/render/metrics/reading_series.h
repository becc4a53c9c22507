/* The `emit` functions of the families that come from counters. `cell` is an enum reading_kind. */
#pragma once

#include "agent/render/metrics/walk.h"

void emit_reading_totals(struct walk *walk);
void emit_reading_levels(struct walk *walk);
