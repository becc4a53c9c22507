/* A tap of IBS op samples with their cgroups, whose ring is in memory. The caller is its kernel. */
#pragma once

#include "collectors/api/backend.h"
#include "tests/unit/support.h"

#define MEMORY_TAP_PERIOD 10000000

struct memory_tap {
    struct tap base;
    struct sampler_info info;
    struct perf_decoder decoder;
    struct ring_reader reader;
    size_t bytes_since_wake;
};

void memory_tap_init(struct memory_tap *tap, uint32_t cpu, size_t ring_bytes);
/* False if the ring is full. It wakes the reader after each half of the ring. */
bool memory_tap_write(struct memory_tap *tap, const struct op_record *record, uint64_t cgroup_id);
/* Announces the cgroup /ID.service. */
bool memory_tap_name(struct memory_tap *tap, uint64_t cgroup_id);
void memory_tap_free(struct memory_tap *tap);
