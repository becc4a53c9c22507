/*
 * Brings a live process up to date from its /proc/PID/maps. Records tell only of new code, and only
 * while we sample, and none tells of what is unmapped.
 */
#pragma once

#include "collectors/symbols/processes.h"

/* Set the first three in a zeroed one. */
struct process_maps {
    int32_t pid;
    uint64_t read_ns;
    bool may_lack_records; /* since it was last read */
    struct mappings code, data;
    bool runs_guests, is_cut;
};

void process_maps_add(struct process_maps *maps, struct processes *processes,
                      const struct item *item);
/* Without any mapping, the process has ended, and keeps what was known of it. */
void process_maps_apply(struct process_maps *maps, struct processes *processes);
void process_maps_free(struct process_maps *maps);
