/* The `emit` functions of the families that describe the machine and the agent. */
#pragma once

#include "agent/render/metrics/walk.h"

void emit_node_cpus(struct walk *walk);
void emit_node_memory(struct walk *walk);
void emit_node_distance(struct walk *walk);
void emit_node_info(struct walk *walk);
void emit_host_info(struct walk *walk);
void emit_collector_up(struct walk *walk);
void emit_collector_info(struct walk *walk);
void emit_build_info(struct walk *walk);
/* `cell` is an offset into struct agent_figures. */
void emit_agent_figure(struct walk *walk);

/* `cell` of each destination of `output`, spread over the family's axis if it has one. */
void emit_destinations(struct walk *walk);
