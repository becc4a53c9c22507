#include "agent/model/node_counts.h"

#include <stdlib.h>
#include <string.h>

struct node_counts *node_counts_new(uint16_t node_count)
{
    size_t row_length = numa_cell(node_count, 0);
    struct node_counts *counts =
        calloc(1, sizeof(*counts) + node_count * row_length * sizeof(count_t));

    if (counts) {
        counts->node_count = node_count;
        counts->row_length = row_length;
    }
    return counts;
}

bool node_counts_row_is_used(const count_t *row)
{
    /* Whatever else is counted comes with a sample. */
    for (unsigned cell = 0; cell <= CELL_THROTTLED_NS; cell++)
        if (row[cell])
            return true;
    return false;
}

/* Rows of nodes without CPUs are never touched, and so cost neither time nor memory. */
void node_counts_clear(struct node_counts *counts)
{
    for (uint16_t node = 0; node < counts->node_count; node++)
        if (node_counts_row_is_used(node_counts_row(counts, node)))
            memset(node_counts_edit_row(counts, node), 0, counts->row_length * sizeof(count_t));
}

void node_counts_add_row(struct node_counts *sum, const struct node_counts *part, uint16_t node,
                         const uint16_t *indexes)
{
    const count_t *from = node_counts_row(part, node);
    count_t *to = node_counts_edit_row(sum, indexes ? indexes[node] : node);
    size_t length = indexes ? CELL_NUMA : part->row_length;

    if (!node_counts_row_is_used(from))
        return;
    for (size_t cell = 0; cell < length; cell++)
        to[cell] += from[cell];
    for (uint16_t mem_node = 0; indexes && mem_node < part->node_count; mem_node++)
        for (size_t i = 0; i < (size_t)LOCALITY_COUNT * NUMA_CELLS; i++)
            to[numa_cell(indexes[mem_node], 0) + i] += from[numa_cell(mem_node, 0) + i];
}

void node_counts_add(struct node_counts *sum, const struct node_counts *part)
{
    for (uint16_t node = 0; node < part->node_count; node++)
        node_counts_add_row(sum, part, node, NULL);
}

bool node_counts_grow(struct node_counts **counts, uint16_t node_count)
{
    if (*counts && (*counts)->node_count >= node_count)
        return true;

    struct node_counts *grown = node_counts_new(node_count);

    if (!grown)
        return false;
    if (*counts)
        node_counts_add(grown, *counts);
    free(*counts);
    *counts = grown;
    return true;
}

static void mark_row(count_t *row, size_t length, uint32_t measures)
{
    count_t memory_ops = cells_sum(row + CELL_MEMORY_OPS, (size_t)OP_COUNT * SOURCE_COUNT);

    for (unsigned source = 0; (measures & BIT(MEASURES_HITM)) && source < SOURCE_COUNT; source++)
        row[CELL_LOADS_WITHOUT_HITM + source] = row[memory_cell(CELL_MEMORY_OPS, OP_LOAD, source)];
    if (measures & BIT(MEASURES_OP_DETAIL)) {
        row[CELL_EVENTS_WITHOUT_DETAIL] = cells_sum(row + CELL_EVENTS, MODE_COUNT);
        row[CELL_MEMORY_OPS_WITHOUT_DETAIL] = memory_ops;
        row[CELL_TLB_MISSES_WITHOUT_DETAIL] =
            row[CELL_DTLB + DTLB_L2_HIT] + row[CELL_DTLB + DTLB_MISS];
    }
    if (measures & BIT(MEASURES_LOCKS))
        row[CELL_MEMORY_OPS_WITHOUT_LOCKS] = memory_ops;
    for (size_t cell = CELL_NUMA; (measures & BIT(MEASURES_LATENCY)) && cell < length;
         cell += NUMA_CELLS)
        row[cell + NUMA_LOADS_WITHOUT_LATENCY] = row[cell + NUMA_LOADS];
}

void node_counts_mark_unmeasured(struct node_counts *counts, uint32_t measures)
{
    for (uint16_t node = 0; measures && node < counts->node_count; node++)
        if (node_counts_row_is_used(node_counts_row(counts, node)))
            mark_row(node_counts_edit_row(counts, node), counts->row_length, measures);
}

static void count_translation(count_t *row, const struct sample *sample)
{
    row[CELL_PAGES + sample->page_size] += sample->period;
    row[CELL_ADDRESS_WITHHELD] += sample->address_withheld * sample->period;
    row[CELL_TLB_REFILL_CYCLES] += (count_t)sample->period * sample->tlb_refill_cycles;
}

static void count_event(count_t *row, const struct sample *sample)
{
    uint64_t period = sample->period;

    row[CELL_SAMPLES]++;
    row[CELL_EVENTS + sample->mode] += period;
    row[CELL_RETIRE_CYCLES] += (count_t)period * sample->retire_cycles;
    for (unsigned traits = sample->traits; traits; traits &= traits - 1)
        row[CELL_TRAITS + __builtin_ctz(traits)] += period;
    if (sample->fetch_result != FETCH_NONE) {
        row[CELL_FETCHES + sample->fetch_result] += period;
        count_translation(row, sample);
        if (sample->has_latency)
            histogram_add(row + CELL_FETCH_LATENCY, sample->latency_cycles, period);
    }
}

static void count_memory_op(count_t *row, const struct sample *sample)
{
    row[memory_cell(CELL_MEMORY_OPS, sample->op, sample->source)] += sample->period;
    row[memory_cell(CELL_MEMORY_SAMPLES, sample->op, sample->source)]++;
    row[CELL_DTLB + sample->dtlb] += sample->period;
    count_translation(row, sample);
}

static void count_load(struct node_counts *counts, const struct topology *topology,
                       const struct sample *sample)
{
    uint16_t cpu_node = topology_cpu_node(topology, sample->cpu);
    count_t *row = node_counts_edit_row(counts, cpu_node);

    row[CELL_HITM + sample->source] += sample->hitm * sample->period;
    if (sample->has_latency)
        histogram_add(row + latency_cell(sample->source), sample->latency_cycles, sample->period);
    if (sample_is_from_memory(sample)) {
        uint16_t mem_node = memory_map_node(&topology->memory, sample->physical_address);
        count_t *numa = row + numa_cell(mem_node, topology_locality(topology, cpu_node, mem_node));

        numa[NUMA_LOADS] += sample->period;
        numa[NUMA_CYCLES] += (count_t)sample->period * sample->latency_cycles;
    }
}

static count_t *row_of(struct node_counts *counts, const struct topology *topology,
                       const struct sample *sample)
{
    return node_counts_edit_row(counts, topology_cpu_node(topology, sample->cpu));
}

void node_counts_count(struct node_counts *counts, const struct topology *topology,
                       const struct sample *samples, size_t count)
{
    struct sample_picks memory_ops, loads;

    memory_ops.count = loads.count = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        count_event(row_of(counts, topology, sample), sample);
        sample_pick_if(&memory_ops, sample, sample->op != OP_NONE);
    }
    for (size_t i = 0; i < memory_ops.count; i++) {
        const struct sample *sample = memory_ops.samples[i];

        count_memory_op(row_of(counts, topology, sample), sample);
        sample_pick_if(&loads, sample,
                       (sample->op == OP_LOAD) &
                           (sample->hitm | sample->has_latency | sample_is_from_memory(sample)));
    }
    for (size_t i = 0; i < loads.count; i++)
        count_load(counts, topology, loads.samples[i]);
}

void node_counts_count_periods(struct node_counts *counts, const struct topology *topology,
                               const struct sample *samples, size_t count)
{
    for (const struct sample *sample = samples; sample < samples + count; sample++)
        row_of(counts, topology, sample)[CELL_PERIOD_SQUARES] +=
            (count_t)sample->period * sample->period;
}

void node_counts_cover(struct node_counts *counts, uint16_t node, const struct coverage *coverage)
{
    count_t *row = node_counts_edit_row(counts, node);

    row[CELL_LOST_SAMPLES] += coverage->lost;
    row[CELL_INVALID_SAMPLES] += coverage->invalid;
    row[CELL_ENABLED_NS] += coverage->enabled_ns;
    row[CELL_RUNNING_NS] += coverage->running_ns;
    row[CELL_THROTTLED_NS] += coverage->throttled_ns;
}

/* Privileged tasks keep their addresses, and an op now and then has none anyway. */
bool node_counts_lacks_addresses(const struct node_counts *counts)
{
    count_t withheld = 0, accesses = 0;

    for (uint16_t node = 0; node < counts->node_count; node++) {
        const count_t *row = node_counts_row(counts, node);

        withheld += row[CELL_ADDRESS_WITHHELD];
        accesses += row[CELL_FETCHES + FETCH_COMPLETED];
        for (size_t cell = CELL_MEMORY_OPS; cell < CELL_MEMORY_SAMPLES; cell++)
            accesses += row[cell];
    }
    return withheld > accesses / 4;
}

void node_counts_forget(count_t *row, uint32_t facts)
{
    static const struct {
        enum address_fact fact;
        size_t first, count;
    } spans[] = {
        {FACT_DTLB, CELL_DTLB, DTLB_COUNT},
        {FACT_PAGE_SIZE, CELL_PAGES, PAGE_COUNT},
        {FACT_TLB_REFILL, CELL_TLB_REFILL_CYCLES, 1},
        {FACT_FETCH_RESULTS, CELL_TRAITS, TRAIT_COUNT},
        {FACT_FETCH_RESULTS, CELL_FETCH_LATENCY, HISTOGRAM_CELLS},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(spans); i++)
        if (facts & BIT(spans[i].fact))
            memset(row + spans[i].first, 0, spans[i].count * sizeof(count_t));
}

struct dram_loads node_counts_dram(const count_t *row)
{
    struct dram_loads dram = {
        .remote_loads = (double)row[memory_cell(CELL_MEMORY_OPS, OP_LOAD, SOURCE_REMOTE_DRAM)]};

    for (unsigned source = SOURCE_LOCAL_DRAM; source <= SOURCE_REMOTE_DRAM; source++) {
        dram.samples += (double)row[memory_cell(CELL_MEMORY_SAMPLES, OP_LOAD, source)];
        dram.loads += (double)row[memory_cell(CELL_MEMORY_OPS, OP_LOAD, source)];
        dram.timed_loads += (double)histogram_count(row + latency_cell(source));
        dram.cycles += (double)row[latency_cell(source) + HISTOGRAM_SUM];
    }
    return dram;
}
