/* The `emit` and `can_fill` functions of the families that come from samplers. */
#pragma once

#include "agent/render/metrics/walk.h"

/* `cell`, spread over the family's axes, for each sampler and node. */
void emit_cells(struct walk *walk);
/* `cell` is NUMA_LOADS or NUMA_CYCLES. */
void emit_latency_count(struct walk *walk);
void emit_latency_sum(struct walk *walk);
void emit_numa(struct walk *walk);
/* `cell` is an offset into struct peak. */
void emit_peak(struct walk *walk);
void emit_sampler_period(struct walk *walk);
void emit_sampler_cpus(struct walk *walk);

bool can_fill_memory_op(const struct reach *reach, unsigned op, unsigned source);
bool can_fill_latency(const struct reach *reach, unsigned source, unsigned unused);
bool can_fill_hitm(const struct reach *reach, unsigned source, unsigned unused);
bool can_fill_dtlb(const struct reach *reach, unsigned result, unsigned unused);
bool can_fill_page_size(const struct reach *reach, unsigned page_size, unsigned unused);
bool can_fill_trait(const struct reach *reach, unsigned trait, unsigned unused);

/* The sources that this machine can have, as bits of enum memory_source. */
uint32_t sources_of_host(const struct topology *topology);
