/* The groups of cgroup ids, for the length of one batch. */
#pragma once

#include "agent/collect/aggregation/aggregator_attribution.h"

#define BATCH_GROUPS_RECENT_BITS 11

struct batch_group {
    struct group_name *name;
    const char *title;
    char title_room[GROUP_TITLE_SIZE];
};

/* Set the first in a zeroed one. */
struct batch_groups {
    struct aggregator *aggregator;
    struct map by_id;
    struct {
        uint64_t id;
        struct batch_group *group;
    } recent[BIT(BATCH_GROUPS_RECENT_BITS)]; /* each sample passes through here */
};

/* NULL if there is no memory. */
const struct batch_group *batch_groups_find(struct batch_groups *groups, uint64_t id);
/* Adds the window's counts by id to its summary, by group. False if there is no memory. */
bool batch_groups_name_window(struct batch_groups *groups, struct closed_window *window);
void batch_groups_free(struct batch_groups *groups);
