/* Finds out which node owns which physical addresses on this machine. */
#pragma once

#include "collectors/host/files.h"
#include "collectors/host/topology.h"

/* Fills in the memory map of a topology that has its nodes. Returns 0 or a negative errno. */
int memory_scan(struct topology *topology, const struct roots *roots);
