/*
 * One sampler's counts: a row of cells for each node whose CPUs it samples. A window and the
 * totals have the same shape, so adding one to the other is one loop.
 */
#pragma once

#include "agent/model/histogram.h"
#include "collectors/api/sample.h"
#include "collectors/host/topology.h"

/* Cells hold sums of periods, unless they are named for samples, time or readers. */
enum cell {
    CELL_READERS_OPENED,
    CELL_SAMPLES,
    CELL_LOST_SAMPLES,
    CELL_INVALID_SAMPLES,
    CELL_ENABLED_NS,
    CELL_RUNNING_NS,
    CELL_THROTTLED_NS,
    CELL_TLB_REFILL_CYCLES,
    CELL_RETIRE_CYCLES,
    CELL_ADDRESS_WITHHELD,
    CELL_PERIOD_SQUARES,                          /* only of a recording whose period varies */
    CELL_EVENTS,                                  /* [mode] */
    CELL_TRAITS = CELL_EVENTS + MODE_COUNT,       /* [trait] */
    CELL_DTLB = CELL_TRAITS + TRAIT_COUNT,        /* [dtlb_result] */
    CELL_PAGES = CELL_DTLB + DTLB_COUNT,          /* [page_size] */
    CELL_FETCHES = CELL_PAGES + PAGE_COUNT,       /* [fetch_result] */
    CELL_MEMORY_OPS = CELL_FETCHES + FETCH_COUNT, /* [op][source] */
    CELL_MEMORY_SAMPLES = CELL_MEMORY_OPS + OP_COUNT * SOURCE_COUNT, /* [op][source] */
    CELL_HITM = CELL_MEMORY_SAMPLES + OP_COUNT * SOURCE_COUNT,       /* [source] */
    /*
     * After a merge, what came from a part that lacked a measure which another part has. A share
     * leaves it out of its whole.
     */
    CELL_LOADS_WITHOUT_HITM = CELL_HITM + SOURCE_COUNT, /* [source] */
    CELL_EVENTS_WITHOUT_DETAIL = CELL_LOADS_WITHOUT_HITM + SOURCE_COUNT,
    CELL_MEMORY_OPS_WITHOUT_DETAIL,
    CELL_TLB_MISSES_WITHOUT_DETAIL, /* of the L1 data TLB */
    CELL_MEMORY_OPS_WITHOUT_LOCKS,
    CELL_FETCH_LATENCY,                                       /* a histogram */
    CELL_LOAD_LATENCY = CELL_FETCH_LATENCY + HISTOGRAM_CELLS, /* [source] histograms */
    /*
     * [mem_node][locality][NUMA_CELLS]. Locality is a dimension of its own so that no total falls
     * when hotplug reveals a node's socket.
     */
    CELL_NUMA = CELL_LOAD_LATENCY + SOURCE_COUNT * HISTOGRAM_CELLS
};

enum {
    NUMA_LOADS,
    NUMA_CYCLES,
    NUMA_LOADS_WITHOUT_LATENCY, /* after a merge, as above */
    NUMA_CELLS
};

struct node_counts {
    uint16_t node_count; /* as in the topology, NODE_UNKNOWN included */
    size_t row_length;
    count_t cells[];
};

/* All zero, or NULL. Release it with free(). */
struct node_counts *node_counts_new(uint16_t node_count);
void node_counts_clear(struct node_counts *counts);
/* `sum` must have at least the nodes of `part`. */
void node_counts_add(struct node_counts *sum, const struct node_counts *part);

/* Adds one row of `part`, whose node i is `indexes[i]` in `sum`, or with NULL the same. */
void node_counts_add_row(struct node_counts *sum, const struct node_counts *part, uint16_t node,
                         const uint16_t *indexes);
/* Makes room for more nodes. False, with the counts as they were, if there is no memory. */
bool node_counts_grow(struct node_counts **counts, uint16_t node_count);
/* Notes that all so far was counted without these bits of enum measure. */
void node_counts_mark_unmeasured(struct node_counts *counts, uint32_t measures);

/* The topology must have no more nodes than the node counts. */
void node_counts_count(struct node_counts *counts, const struct topology *topology,
                       const struct sample *samples, size_t count);
void node_counts_count_periods(struct node_counts *counts, const struct topology *topology,
                               const struct sample *samples, size_t count);
void node_counts_cover(struct node_counts *counts, uint16_t node, const struct coverage *coverage);

/* Whether so many samples lack their physical address that the kernel must be withholding it. */
bool node_counts_lacks_addresses(const struct node_counts *counts);
/* Clears a row's cells of these bits of enum address_fact. */
void node_counts_forget(count_t *row, uint32_t facts);

/* A row's loads from local and remote DRAM. */
struct dram_loads {
    double samples, loads, remote_loads;
    double timed_loads, cycles;
};
struct dram_loads node_counts_dram(const count_t *row);

/* False if nothing at all has been counted for the node's CPUs. */
bool node_counts_row_is_used(const count_t *row);

static inline const count_t *node_counts_row(const struct node_counts *counts, uint16_t node)
{
    return counts->cells + node * counts->row_length;
}

static inline count_t *node_counts_edit_row(struct node_counts *counts, uint16_t node)
{
    return counts->cells + node * counts->row_length;
}

static inline size_t memory_cell(enum cell first, unsigned op, unsigned source)
{
    return first + (size_t)op * SOURCE_COUNT + source;
}

static inline size_t latency_cell(unsigned source)
{
    return CELL_LOAD_LATENCY + (size_t)source * HISTOGRAM_CELLS;
}

static inline size_t numa_cell(unsigned mem_node, unsigned locality)
{
    return CELL_NUMA + ((size_t)mem_node * LOCALITY_COUNT + locality) * NUMA_CELLS;
}
