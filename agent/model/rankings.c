#include "agent/model/rankings.h"

#include <string.h>

/* A line's number within 47 bits of address leaves room for a process id. */
#define LINE_PID_SHIFT 41

void period_init(struct period *period, const struct sampler_info *info, size_t row_limit)
{
    *period = (struct period){.measures = info->measures};
    memcpy(period->sampler, info->name, sizeof(period->sampler));
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        period->tables[i].limit = row_limit;
}

/* Where the CPU cannot tell a modified line, one from another core's cache is the best sign. */
static bool is_contended(const struct period *period, const struct sample *sample)
{
    if (period->measures & BIT(MEASURES_HITM))
        return sample->hitm;
    return sample->op == OP_LOAD && (BIT(sample->source) & SOURCES_SHARED_CACHE & ~BIT(SOURCE_L3));
}

/* An access counts only once its line is known to be contended. Most stores share nothing. */
static void add_access(struct period *period, const struct sample *sample,
                       const struct topk_key *who, const struct topk_part *part)
{
    uint64_t address = sample->physical_address ? sample->physical_address : sample->data_address;
    struct topk_key line = {.line = address / CACHE_LINE_BYTES}, access = *who;

    if (!address || sample->op == OP_NONE)
        return;
    if (!sample->physical_address)
        line.line = LINE_IS_VIRTUAL | (line.line ^ (uint64_t)sample->pid << LINE_PID_SHIFT);

    struct topk_row *row = is_contended(period, sample)
                               ? topk_add(&period->tables[RANK_LINES], &line, part, part->weight)
                               : topk_find(&period->tables[RANK_LINES], &line);

    if (!row)
        return;
    if (!row->address)
        row->address = sample->data_address - sample->data_address % CACHE_LINE_BYTES;
    access.line = line.line;
    access.offset = address % CACHE_LINE_BYTES;
    /* An atomic update is a load to the sampler, and a write to whoever shares the line. */
    access.op = sample->traits & BIT(TRAIT_LOCKED) ? OP_STORE : sample->op;
    topk_add(&period->tables[RANK_ACCESSES], &access, part, part->ops);
}

void period_add(struct period *period, const struct queued_samples *queued_samples,
                const struct sample *sample, const struct topk_key *who)
{
    const struct sample_queue_key *key = &queued_samples->key;
    const double weight = queued_samples->weight;
    const struct topk_part part = {key->cpu_node,
                                   key->mem_node,
                                   key->source,
                                   key->hitm,
                                   .samples = queued_samples->samples,
                                   .ops = queued_samples->ops,
                                   .weight = weight};
    const struct topk_key keys[] = {
        [RANK_GROUPS] = {who->group, .title = who->title},
        [RANK_PROCESSES] = {who->group, who->title, who->process, .pid = who->pid},
        [RANK_SYMBOLS] = {who->group, who->title, .symbol = who->symbol, .object = who->object},
        [RANK_CODE] = *who,
    };

    period->total += weight;
    for (size_t table = 0; weight > 0 && table <= (sample ? RANK_CODE : RANK_GROUPS); table++)
        if (!period->capture || table == RANK_CODE)
            topk_add(&period->tables[table], &keys[table], &part, weight);
    if (sample && !period->capture)
        add_access(period, sample, who, &part);
}

void period_seal(struct period *period, size_t row_limit)
{
    period->is_sealed = true;
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        topk_seal(&period->tables[i], row_limit);
}

size_t period_longest_table(const struct period *period)
{
    size_t longest = 0;

    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        longest = period->tables[i].count > longest ? period->tables[i].count : longest;
    return longest;
}

size_t period_bytes(const struct period *period)
{
    size_t bytes = sizeof(*period);

    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        bytes += topk_bytes(&period->tables[i]);
    return bytes;
}

void period_free(struct period *period)
{
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        topk_free(&period->tables[i]);
}
