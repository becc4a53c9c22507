/* What the unit tests and benchmarks share: seeded randomness, topologies and rings in memory. */
#pragma once

#include "collectors/host/topology.h"
#include "collectors/ibs/registers.h"
#include "collectors/perf/ring_reader.h"

#define GIB (UINT64_C(1) << 30)

uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);

/* A new, empty folder, which is removed when the program ends. */
const char *test_folder(void);
/* Makes the folders that the file needs. */
__attribute__((format(printf, 2, 3))) void test_write(const char *text, const char *path, ...);

/*
 * Node n has id n, `cpus_per_node` CPUs in a row and the (n + 1)th GiB; two nodes share a socket.
 */
struct topology *test_topology(const struct topology *previous, unsigned nodes,
                               unsigned cpus_per_node);

/* Plays the kernel's part. */
struct ring test_ring_new(size_t size);
/* False if there is no room. */
bool test_ring_write(struct ring *ring, const void *record, size_t size);
void test_ring_free(struct ring *ring);

/* A sample of the agent's own op event, as the kernel writes it. */
struct __attribute__((packed)) op_record {
    struct perf_event_header header;
    uint64_t address, period;
    uint32_t raw_size, caps;
    uint64_t ctl, rip, data, data2, data3, linear, physical, target;
    uint64_t physical_field;
};

struct op_record test_op_record(uint64_t period, uint64_t data2, uint64_t data3, uint64_t physical);
struct perf_decoder test_op_decoder(void);
