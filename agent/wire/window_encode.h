/* Builds a window of the stream in an arena. Check the arena's `failed` at the end. */
#pragma once

#include "agent/base/arena.h"
#include "agent/model/status.h"
#include "agent/model/summary.h"
#include "ibs/v1/telemetry.pb-c.h"

/* The message points into all that it is given, so pack it before any of that changes. */
struct window_encoder {
    struct arena *arena;
    Ibs__V1__Window window;
};

/* With room for so many samplers and groups. */
void window_begin(struct window_encoder *encoder, struct arena *arena, size_t sampler_count,
                  size_t group_count);
void window_add_status(struct window_encoder *encoder, const struct status *status);
void window_add_sampler(struct window_encoder *encoder, const struct sampler_info *info,
                        const struct sampler_cpus *cpus, const struct node_counts *counts,
                        const struct topology *topology);
/* A group that has no name yet gives NULL. Returns NULL if there is no memory. */
Ibs__V1__CgroupWindow *window_add_group(struct window_encoder *encoder,
                                        const struct group_name *name);
/* Counts without a sample are left out. `group` may be NULL. */
void window_add_group_counts(struct window_encoder *encoder, Ibs__V1__CgroupWindow *group,
                             const char *sampler, const struct group_counts *counts);
