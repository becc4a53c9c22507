/* Keeping a summary's rankings small. */
#include <stdlib.h>

#include "agent/model/summary.h"

static size_t table_count(const struct summary *summary)
{
    return summary->sampler_count * RANK_TABLE_COUNT;
}

static struct topk *table_at(const struct summary *summary, size_t index)
{
    return &summary->samplers[index / RANK_TABLE_COUNT].rankings.tables[index % RANK_TABLE_COUNT];
}

void summary_compact_names(struct summary *summary)
{
    struct name_table used = {0};
    struct renaming renaming;
    bool is_whole = renaming_init(&renaming, &summary->names, &used);

    for (size_t i = 0; i < table_count(summary); i++) {
        for (size_t row = 0; is_whole && row < table_at(summary, i)->count; row++) {
            struct topk_key key = table_at(summary, i)->rows[row].key;

            is_whole = renaming_apply(&renaming, &key);
        }
    }
    for (size_t i = 0; is_whole && i < table_count(summary); i++)
        topk_renumber(table_at(summary, i), renaming.numbers);
    name_table_free(is_whole ? &summary->names : &used);
    if (is_whole)
        summary->names = used;
    free(renaming.numbers);
}

void summary_sort(struct summary *summary)
{
    for (size_t i = 0; i < table_count(summary); i++)
        topk_seal(table_at(summary, i), SIZE_MAX);
}

/*
 * These keep a day of 250 busy pods on eight nodes within 300 MB. A row of a process or of the heap
 * is spread over many pairs of nodes, and costs four times as much as one of code.
 */
static const uint16_t kept_rows[RANK_TABLE_COUNT] = {
    [RANK_GROUPS] = RANK_MAX_GROUPS,
    [RANK_PROCESSES] = 336,
    [RANK_SYMBOLS] = 1536,
    [RANK_PROCESS_SYMBOLS] = 512,
    [RANK_CACHE_LINES] = 128,
    [RANK_ACCESSES] = 256,
    [RANK_SOURCE_LINES] = 768,
    [RANK_PROCESS_SOURCE_LINES] = 256,
    [RANK_DATA] = 336,
    [RANK_PROCESS_DATA] = 128,
    [RANK_STACKS] = 512,
    [RANK_PROCESS_STACKS] = 512,
    [RANK_PROFILE] = 512,
    [RANK_PROCESS_PROFILE] = 512,
};

void summary_seal(struct summary *summary)
{
    for (size_t i = 0; i < table_count(summary); i++)
        topk_seal(table_at(summary, i), kept_rows[i % RANK_TABLE_COUNT]);
    summary_compact_names(summary);
    name_table_seal(&summary->names);
}
