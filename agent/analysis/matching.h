/* Whether a summary has what a selection names, and what it has instead. */
#pragma once

#include "agent/model/summary.h"

/* Sets `group_is_exact` if some group has the very name that the selection gives. */
void matching_settle_group(struct selection *selection, const struct summary *summary);

/* Whether it has the sampler, the node and the tenants. */
bool matching_finds(const struct summary *summary, const struct selection *selection);
/* Warns of what does not match. `everyone` is the summary with none of those selected. */
bool matching_explain(const struct summary *everyone, const struct selection *selection,
                      struct notes *notes);
