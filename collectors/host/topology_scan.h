/* Reads this machine's topology from sysfs. */
#pragma once

#include "collectors/base/health.h"
#include "collectors/host/cpu_model.h"
#include "collectors/host/files.h"
#include "collectors/host/topology.h"

/*
 * Builds the successor of `previous`, which may be NULL. The slow parts (sockets, distances and
 * memory blocks) are read only if CPUs, nodes or memory sizes have changed, so this is cheap
 * enough to call every second. Returns 0 or a negative errno.
 */
int topology_scan(struct topology **out, const struct roots *roots, const struct cpu_model *cpu,
                  const struct topology *previous);

/* The health of the `topology` collector after a scan that returned `err`. */
struct health topology_scan_health(const struct roots *roots, int err);
