/* What groups.c and group_places.c need of each other. The rest of their functions are in groups.h.
 */
#pragma once

#include "agent/collect/groups/groups.h"

/* Exports a named group if a place is free, or if it is a pod and so is owed one. */
void groups_place_now(struct groups *groups, struct group *group, int64_t created_wall_ns);
void group_drop_sums(struct group *group);
