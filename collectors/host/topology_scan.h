/* Reads this machine's topology from sysfs. */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/host/topology.h"

/*
 * Builds the successor of `previous`, which may be NULL. The slow parts (sockets, distances and
 * memory blocks) are read only if CPUs, nodes or memory sizes have changed, so this is cheap
 * enough to call every second. Returns 0 or a negative errno.
 */
int topology_scan(struct topology **out, const struct platform *platform,
                  const struct topology *previous);
