/* A reader of IBS op samples with their cgroups, whose ring is in memory. The caller is its kernel.
 */
#pragma once

#include "collectors/api/backend.h"
#include "tests/unit/support.h"

#define MEMORY_READER_PERIOD 10000000

struct memory_reader {
    struct cpu_reader base;
    struct sampler_info info;
    struct perf_decoder decoder;
    struct ring_reader reader;
    size_t bytes_since_wake;
    uint32_t pid;
};

void memory_reader_init(struct memory_reader *reader, uint32_t cpu, size_t ring_bytes);
/* False if the ring is full. It wakes the reader after each half of the ring. */
bool memory_reader_write(struct memory_reader *reader, const struct op_record *record,
                         uint64_t cgroup_id);
/* Announces the cgroup /ID.service. */
bool memory_reader_name(struct memory_reader *reader, uint64_t cgroup_id);
void memory_reader_free(struct memory_reader *reader);
