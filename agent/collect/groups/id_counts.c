#include "agent/collect/groups/id_counts.h"

#include <string.h>

static struct group_counts *row_of(struct id_counts *counts, uint64_t id)
{
    size_t slot = (id * HASH_MULTIPLIER >> 32) % ARRAY_LENGTH(counts->slots);

    for (; counts->slots[slot]; slot = (slot + 1) % ARRAY_LENGTH(counts->slots))
        if (counts->ids[counts->slots[slot] - 1] == id)
            return &counts->rows[counts->slots[slot] - 1];
    if (counts->count == ID_COUNTS_LIMIT)
        return &counts->overflow;
    counts->ids[counts->count] = id;
    counts->slots[slot] = (uint16_t)++counts->count;
    return &counts->rows[counts->count - 1];
}

static void count_refill(count_t *cells, const struct sample *sample)
{
    count_t cycles = (count_t)sample->period * sample->tlb_refill_cycles;

    cells[GROUP_TLB_REFILL_CYCLES] += cycles;
    if (sample->dtlb != DTLB_MISS)
        return;
    cells[GROUP_TLB_MISSES] += sample->period;
    if (sample->page_size == PAGE_4K && cycles) {
        cells[GROUP_SMALL_WALKS] += sample->period;
        cells[GROUP_SMALL_WALK_CYCLES] += cycles;
    }
}

void id_counts_take(struct id_counts *counts, const struct sample *samples, size_t count)
{
    count_t *rows[SAMPLE_BATCH_LENGTH];
    struct sample_picks loads;

    /* Every row is found first, so that they all come from memory at once. */
    for (size_t i = 0; i < count; i++) {
        rows[i] = row_of(counts, samples[i].cgroup_id)->cells;
        __builtin_prefetch(rows[i]);
    }
    loads.count = 0;
    for (size_t i = 0; i < count; i++) {
        rows[i][GROUP_SAMPLES]++;
        rows[i][GROUP_EVENTS] += samples[i].period;
        rows[i][GROUP_TLB_LOOKUPS] += (samples[i].dtlb != DTLB_NONE) * samples[i].period;
        if ((samples[i].op != OP_NONE) &
            ((samples[i].dtlb == DTLB_MISS) | (samples[i].tlb_refill_cycles > 0)))
            count_refill(rows[i], &samples[i]);
        sample_pick_if(&loads, &samples[i],
                       (samples[i].op == OP_LOAD) & (samples[i].hitm | samples[i].has_latency));
    }
    for (size_t i = 0; i < loads.count; i++) {
        const struct sample *sample = loads.samples[i];
        count_t *cells = rows[sample - samples];

        cells[GROUP_HITM] += sample->hitm * sample->period;
        if (sample->has_latency) {
            cells[GROUP_LOADS + served_by_of(sample->source)] += sample->period;
            cells[GROUP_CYCLES + served_by_of(sample->source)] +=
                (count_t)sample->period * sample->latency_cycles;
        }
    }
}

void id_counts_clear(struct id_counts *counts)
{
    if (!counts->count)
        return;
    memset(counts->slots, 0, sizeof(counts->slots));
    memset(counts->rows, 0, counts->count * sizeof(counts->rows[0]));
    counts->overflow = (struct group_counts){0};
    counts->count = 0;
}
