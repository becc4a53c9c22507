/* The `emit` functions of the families for each cgroup. */
#pragma once

#include "agent/render/metrics/walk.h"

/* `cell` is an enum group_cell. */
void emit_group_cells(struct walk *walk);
void emit_group_info(struct walk *walk);
void emit_groups_displaced(struct walk *walk);
void emit_group_memory(struct walk *walk);
void emit_findings(struct walk *walk);
