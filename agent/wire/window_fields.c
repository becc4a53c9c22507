#include "agent/wire/window_fields.h"

#include <assert.h>

#include "agent/model/node_counts.h"
#include "ibs/v1/telemetry.pb-c.h"

/* Our enums go on the wire as they are. */
static_assert(IBS__V1__SOURCE__SOURCE_MISS_BUFFER + 1 == SOURCE_COUNT, "sources differ");
static_assert(IBS__V1__LOCALITY__LOCALITY_CROSS_SOCKET + 1 == LOCALITY_COUNT, "localities differ");
static_assert(IBS__V1__MEASURE__MEASURE_CGROUPS + 1 == MEASURE_COUNT, "measures differ");

#define NODE(field) offsetof(Ibs__V1__NodeWindow, field)
#define SOURCE(field) offsetof(Ibs__V1__SourceCounts, field)
#define CELLS_BEFORE(op) ((op) * (size_t)SOURCE_COUNT)

static const struct window_field node_fields[] = {
    {NODE(samples), CELL_SAMPLES},
    {NODE(lost_samples), CELL_LOST_SAMPLES},
    {NODE(invalid_samples), CELL_INVALID_SAMPLES},
    {NODE(user_events), CELL_EVENTS + MODE_USER},
    {NODE(kernel_events), CELL_EVENTS + MODE_KERNEL},
    {NODE(unknown_mode_events), CELL_EVENTS + MODE_UNKNOWN},
    {NODE(enabled_nano), CELL_ENABLED_NS},
    {NODE(running_nano), CELL_RUNNING_NS},
    {NODE(throttled_nano), CELL_THROTTLED_NS},
    {NODE(dtlb_l1_hits), CELL_DTLB + DTLB_L1_HIT},
    {NODE(dtlb_l2_hits), CELL_DTLB + DTLB_L2_HIT},
    {NODE(dtlb_misses), CELL_DTLB + DTLB_MISS},
    {NODE(dtlb_hits), CELL_DTLB + DTLB_HIT},
    {NODE(locked_ops), CELL_TRAITS + TRAIT_LOCKED},
    {NODE(accesses_4k), CELL_PAGES + PAGE_4K},
    {NODE(accesses_16k), CELL_PAGES + PAGE_16K},
    {NODE(accesses_2m), CELL_PAGES + PAGE_2M},
    {NODE(accesses_1g), CELL_PAGES + PAGE_1G},
    {NODE(tlb_refill_cycles), CELL_TLB_REFILL_CYCLES},
    {NODE(events_without_address), CELL_ADDRESS_WITHHELD},
    {NODE(misaligned_ops), CELL_TRAITS + TRAIT_MISALIGNED},
    {NODE(microcode_ops), CELL_TRAITS + TRAIT_MICROCODE},
    {NODE(retire_cycles), CELL_RETIRE_CYCLES},
    {NODE(branches), CELL_TRAITS + TRAIT_BRANCH},
    {NODE(branches_taken), CELL_TRAITS + TRAIT_BRANCH_TAKEN},
    {NODE(branch_returns), CELL_TRAITS + TRAIT_BRANCH_RETURN},
    {NODE(branch_mispredicts), CELL_TRAITS + TRAIT_BRANCH_MISPREDICT},
    {NODE(events_without_op_detail), CELL_EVENTS_WITHOUT_DETAIL},
    {NODE(memory_ops_without_op_detail), CELL_MEMORY_OPS_WITHOUT_DETAIL},
    {NODE(dtlb_l1_misses_without_op_detail), CELL_TLB_MISSES_WITHOUT_DETAIL},
    {NODE(memory_ops_without_locks), CELL_MEMORY_OPS_WITHOUT_LOCKS},
    {NODE(fetches_completed), CELL_FETCHES + FETCH_COMPLETED},
    {NODE(fetches_aborted), CELL_FETCHES + FETCH_ABORTED},
    {NODE(fetches_killed), CELL_FETCHES + FETCH_KILLED},
    {NODE(fetch_op_cache_misses), CELL_TRAITS + TRAIT_MISS_OP_CACHE},
    {NODE(fetch_l1_misses), CELL_TRAITS + TRAIT_MISS_L1},
    {NODE(fetch_l2_misses), CELL_TRAITS + TRAIT_MISS_L2},
    {NODE(fetch_l3_misses), CELL_TRAITS + TRAIT_MISS_L3},
    {NODE(fetch_itlb_l1_misses), CELL_TRAITS + TRAIT_MISS_ITLB_L1},
    {NODE(fetch_itlb_l2_misses), CELL_TRAITS + TRAIT_MISS_ITLB_L2},
};

static const struct window_field source_fields[] = {
    {SOURCE(loads), CELL_MEMORY_OPS + CELLS_BEFORE(OP_LOAD)},
    {SOURCE(load_samples), CELL_MEMORY_SAMPLES + CELLS_BEFORE(OP_LOAD)},
    {SOURCE(stores), CELL_MEMORY_OPS + CELLS_BEFORE(OP_STORE)},
    {SOURCE(store_samples), CELL_MEMORY_SAMPLES + CELLS_BEFORE(OP_STORE)},
    {SOURCE(prefetches), CELL_MEMORY_OPS + CELLS_BEFORE(OP_PREFETCH)},
    {SOURCE(prefetch_samples), CELL_MEMORY_SAMPLES + CELLS_BEFORE(OP_PREFETCH)},
    {SOURCE(hitm_loads), CELL_HITM},
    {SOURCE(loads_without_hitm), CELL_LOADS_WITHOUT_HITM},
};

const struct window_fields node_window_fields = {node_fields, ARRAY_LENGTH(node_fields)};
const struct window_fields source_counts_fields = {source_fields, ARRAY_LENGTH(source_fields)};
