/* What groups.c needs of group_places.c. The rest of its functions are in groups.h. */
#pragma once

#include "agent/core/groups.h"

/* There must be a free place. */
void groups_export(struct groups *groups, struct group *group, int64_t created_wall_ns);
void group_drop_books(struct group *group);
