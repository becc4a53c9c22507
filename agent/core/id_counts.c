#include "agent/core/id_counts.h"

#include <string.h>

enum served_by served_by_of(enum memory_source source)
{
    if (BIT(source) & (BIT(SOURCE_L1) | BIT(SOURCE_L2) | SOURCES_SHARED_CACHE))
        return SERVED_BY_CACHE;
    if (BIT(source) & SOURCES_DRAM)
        return source == SOURCE_LOCAL_DRAM ? SERVED_BY_LOCAL_DRAM : SERVED_BY_REMOTE_DRAM;
    return source == SOURCE_CXL ? SERVED_BY_CXL : SERVED_BY_OTHER;
}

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

void id_counts_take(struct id_counts *counts, const struct sample *samples, size_t count)
{
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        count_t *cells = row_of(counts, sample->cgroup_id)->cells;

        cells[GROUP_SAMPLES]++;
        cells[GROUP_EVENTS] += sample->period;
        if (sample->op != OP_LOAD)
            continue;
        cells[GROUP_HITM] += sample->hitm ? sample->period : 0;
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

void group_counts_add(struct group_counts *sum, const struct group_counts *part)
{
    for (size_t cell = 0; cell < GROUP_CELLS; cell++)
        sum->cells[cell] += part->cells[cell];
}
