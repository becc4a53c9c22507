/* Chooses the few groups whose placement is worth reading. */
#pragma once

#include "agent/model/summary.h"

#define GROUP_CHOICE_LIMIT (2 * PLACEMENT_COSTLIEST_GROUPS)

/* A zeroed one has seen nothing. */
struct group_choice {
    struct map costs; /* by label */
    unsigned round;
    /* The costliest, and then those that pay the most for other nodes' memory. */
    const struct group_name *chosen[GROUP_CHOICE_LIMIT];
    size_t count, costliest_count;
};

/* By what they have cost lately. `chosen` points into the totals. False if there is no memory. */
bool group_choice_update(struct group_choice *choice, const struct summary *totals);
void group_choice_free(struct group_choice *choice);
