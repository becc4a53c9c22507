/* Gives names to what the aggregator has counted by number, and ranks its samples. One thread only.
 */
#pragma once

#include "agent/collect/aggregation/aggregator.h"
#include "agent/collect/attribution/cgroup_paths.h"
#include "agent/collect/attribution/group_namer.h"
#include "agent/store/minutes.h"

/* The way to a aggregator that another thread may be filling. */
struct aggregator_door {
    struct aggregator *(*enter)(void *context);
    void (*leave)(void *context, bool has_new_totals);
    void *context;
};

struct attributor {
    /* Set these in a zeroed struct, and those that `directory` and `symbolizer` ask for. */
    const struct cgroups_config *config;
    struct aggregator_door door;
    struct ranks *ranks; /* may be NULL */
    bool has_detail;
    struct cgroup_paths cgroup_paths;
    struct symbolizer symbolizer;

    struct namer namer;
    struct sample_queue sample_queue; /* swapped with the aggregator's */
    size_t wanted_capacity;
    uint64_t sequence;
    int64_t batch_ns; /* when the last was taken */
    int64_t retired_ns;
    int64_t renamed_ns; /* when the rules last changed */
};

/* Sets the aggregator up too. Returns 0 or -ENOMEM. Free it either way. */
int attributor_init(struct attributor *attributor, struct instant now);
/* False, with the old one in force, if there is no memory. */
bool attributor_reconfigure(struct attributor *attributor, const struct cgroups_config *config);
/* For a sideband record that does not come through the aggregator. */
void attributor_take_sideband(struct attributor *attributor, const struct sideband *sideband);
/* Deals with all that has come since the last call. */
void attributor_work(struct attributor *attributor, struct instant now);
void attributor_free(struct attributor *attributor);
