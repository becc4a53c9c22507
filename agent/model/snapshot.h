/*
 * The agent's totals at one tick, with what only a running agent has. Immutable, and shared between
 * threads by reference count.
 */
#pragma once

#include "agent/model/peaks.h"
#include "agent/model/status.h"
#include "agent/model/summary.h"

struct sampler_state {
    struct sampler_cpus cpus;
    struct peak *peaks; /* by node */
};

struct snapshot {
    atomic_uint references;
    struct summary totals; /* its groups are those that have series */
    uint64_t sequence;     /* the totals are the sum of the windows up to this one */
    int64_t window_end_ns; /* of that one; monotonic */
    struct status status;
    int64_t *group_created_wall_ns; /* by group */
    uint64_t groups_displaced, sideband_dropped, readings_dropped;
    size_t sampler_count;
    struct sampler_state samplers[]; /* as in the totals */
};

/* An empty one, or NULL. */
struct snapshot *snapshot_new(size_t sampler_count);
struct snapshot *snapshot_ref(struct snapshot *snapshot);
void snapshot_unref(struct snapshot *snapshot);
