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

size_t summary_seal(struct summary *summary, size_t kept_rows)
{
    size_t longest = 0;

    for (size_t i = 0; i < table_count(summary); i++) {
        struct topk *table = table_at(summary, i);

        topk_seal(table, kept_rows);
        longest = table->count > longest ? table->count : longest;
    }
    summary_compact_names(summary);
    name_table_seal(&summary->names);
    return longest;
}

size_t summary_ranking_bytes(const struct summary *summary)
{
    size_t bytes = sizeof(*summary) + summary->sampler_count * sizeof(*summary->samplers) +
                   name_table_bytes(&summary->names);

    for (size_t i = 0; i < table_count(summary); i++)
        bytes += topk_bytes(table_at(summary, i));
    return bytes;
}
