/* Gives names to what the aggregator has counted by number, and ranks its samples. One thread only.
 */
#pragma once

#include "agent/collect/aggregation/aggregator.h"
#include "agent/privsep/symbol_readers.h"
#include "agent/store/minutes.h"

struct attributor;

/* All that it points to must outlive the attributor. */
struct attributor_plan {
    struct aggregator *aggregator;
    const struct host_info *host;
    const struct cgroups_config *config;
    struct minutes *minutes; /* NULL if nothing is ranked */
    unsigned tables; /* bits of enum rank_table, with RANK_GROUPS, or none. Any other is detail */
    bool is_for_command; /* all falls into one minute, no group is displaced, and names take their
                            time */
    const struct roots *roots;      /* NULL for a recording */
    int64_t grace_ns;               /* how long the samples of a removed cgroup can still come */
    struct symbol_readers *readers; /* only with detail */
    int64_t recorded_wall_ns;       /* as in struct symbolizer_plan */
};

/* Call it before the aggregator has a sampler. NULL if there is no memory. */
struct attributor *attributor_new(const struct attributor_plan *plan, struct instant now);
/* False, with the old one in force, if there is no memory. */
bool attributor_reconfigure(struct attributor *attributor, const struct cgroups_config *config,
                            int64_t grace_ns);
/* For a record that does not come through the aggregator. */
void attributor_take_sideband(struct attributor *attributor, const struct sideband *sideband);
/* Deals with all that has come since the last call. */
void attributor_work(struct attributor *attributor, struct instant now);
/* After the last work on live processes, ranks all that is left. */
void attributor_finish(struct attributor *attributor);
/* Takes NULL. */
void attributor_free(struct attributor *attributor);
