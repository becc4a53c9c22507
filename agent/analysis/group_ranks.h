#pragma once

#include "agent/model/summary.h"

/*
 * Windows have counts for each group, but no rankings. This makes that of groups from those,
 * without the nodes, and with all caches as the source `unknown`. False if there is no memory.
 */
bool group_ranks_from_counts(struct summary *summary);
