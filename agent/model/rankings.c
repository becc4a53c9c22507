#include "agent/model/rankings.h"

#include <stdlib.h>

/* A line's number within 47 bits of address leaves room for a process id. */
#define LINE_PID_SHIFT 41

void rankings_init(struct rankings *rankings, size_t row_limit)
{
    *rankings = (struct rankings){0};
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        rankings->tables[i].limit = row_limit;
}

/* Where the CPU cannot tell a modified line, one from another core's cache is the best sign. */
static bool is_contended(const struct topk_part *part, const struct sample *sample)
{
    if (part->hitm != HITM_UNMEASURED)
        return part->hitm == HITM_YES;
    return sample->op == OP_LOAD && (BIT(sample->source) & SOURCES_SHARED_CACHE & ~BIT(SOURCE_L3));
}

/* An access counts only once its line is known to be contended. Most stores share nothing. */
static void add_access(struct rankings *rankings, const struct sample *sample,
                       const struct topk_key *who, const struct topk_part *part)
{
    uint64_t address = sample->physical_address ? sample->physical_address : sample->data_address;
    struct topk_key line = {{[KEY_HOST] = who->names[KEY_HOST]},
                            .line = address / CACHE_LINE_BYTES};
    struct topk_key access = *who;

    if (!address || sample->op == OP_NONE)
        return;
    if (!sample->physical_address)
        line.line = LINE_IS_VIRTUAL | (line.line ^ (uint64_t)sample->pid << LINE_PID_SHIFT);

    struct topk_row *row = is_contended(part, sample)
                               ? topk_add(&rankings->tables[RANK_LINES], &line, part, part->weight)
                               : topk_find(&rankings->tables[RANK_LINES], &line);

    if (!row)
        return;
    if (!row->address)
        row->address = sample->data_address - sample->data_address % CACHE_LINE_BYTES;
    access.line = line.line;
    access.offset = address % CACHE_LINE_BYTES;
    /* An atomic update is a load to the sampler, and a write to whoever shares the line. */
    access.op = sample->traits & BIT(TRAIT_LOCKED) ? OP_STORE : sample->op;
    topk_add(&rankings->tables[RANK_ACCESSES], &access, part, part->ops);
}

bool rank_table_has_name(enum rank_table table, enum key_name name)
{
    enum {
        GROUP = BIT(KEY_GROUP) | BIT(KEY_TITLE),
        PROCESS = BIT(KEY_HOST) | BIT(KEY_PROCESS),
        SYMBOL = BIT(KEY_SYMBOL) | BIT(KEY_OBJECT)
    };
    static const unsigned names[RANK_TABLE_COUNT] = {
        [RANK_GROUPS] = GROUP,           [RANK_PROCESSES] = GROUP | PROCESS,
        [RANK_SYMBOLS] = GROUP | SYMBOL, [RANK_CODE] = GROUP | PROCESS | SYMBOL,
        [RANK_LINES] = BIT(KEY_HOST),    [RANK_ACCESSES] = GROUP | PROCESS | SYMBOL,
    };

    return names[table] & BIT(name);
}

/* What of a whole key the table tells apart. */
static struct topk_key key_for(enum rank_table table, const struct topk_key *who)
{
    struct topk_key key = {.pid = rank_table_has_name(table, KEY_PROCESS) ? who->pid : 0};

    for (unsigned name = 0; name < KEY_NAME_COUNT; name++)
        key.names[name] = rank_table_has_name(table, name) ? who->names[name] : NAME_NONE;
    return key;
}

void rankings_add(struct rankings *rankings, struct name_table *names,
                  const struct ranked_samples *samples, unsigned tables)
{
    const struct sample *sample = samples->sample;
    const double weight = samples->part.weight;
    struct topk_key who = {.pid = sample ? sample->pid : 0};

    for (size_t i = 0; i < KEY_NAME_COUNT; i++) {
        if (!name_table_add(names, samples->names[i], &who.names[i])) {
            rankings_lose(rankings, weight);
            return;
        }
    }
    rankings->total += weight;
    for (unsigned table = 0; weight > 0 && table <= (sample ? RANK_CODE : RANK_GROUPS); table++) {
        struct topk_key key = key_for(table, &who);

        if (tables & BIT(table))
            topk_add(&rankings->tables[table], &key, &samples->part, weight);
    }
    if (sample && (tables & BIT(RANK_LINES)))
        add_access(rankings, sample, &who, &samples->part);
}

void rankings_lose(struct rankings *rankings, double weight)
{
    rankings->total += weight;
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        rankings->tables[i].floor += weight;
}

bool renaming_init(struct renaming *renaming, const struct name_table *from, struct name_table *to)
{
    *renaming = (struct renaming){from, to, calloc(from->count + 1, sizeof(uint32_t))};
    return renaming->numbers != NULL;
}

bool renaming_apply(struct renaming *renaming, struct topk_key *key)
{
    for (size_t i = 0; i < KEY_NAME_COUNT; i++) {
        uint32_t *number = &renaming->numbers[key->names[i]];

        if (!*number &&
            !name_table_add(renaming->to, name_table_text(renaming->from, key->names[i]), number))
            return false;
        key->names[i] = *number;
    }
    return true;
}

static bool is_selected(const struct topk_key *key, const struct name_table *names,
                        const struct selection *selection)
{
    const char *group = name_table_text(names, key->names[KEY_GROUP]);

    /* A line belongs to nobody. */
    return !group || ((!selection->pid || key->pid == selection->pid) &&
                      selection_has_group(selection, group));
}

static bool merge_table(struct topk *sum, const struct topk *part, struct renaming *renaming,
                        const struct selection *selection)
{
    /* First, so that a row which has to go meanwhile allows for what the part may have missed. */
    sum->floor += part->floor;
    for (size_t i = 0; i < part->count; i++) {
        const struct topk_row *from = &part->rows[i];
        struct topk_key key = from->key;
        struct topk_row *to = NULL;

        if (!is_selected(&key, renaming->from, selection))
            continue;
        if (!renaming_apply(renaming, &key))
            return false;
        for (size_t j = 0; j < from->parts.capacity; j++) {
            const struct topk_part *one = &from->parts.slots[j];

            if (one->is_used && selection_has_node(selection, one->cpu_node))
                to = topk_add(sum, &key, one, key.op ? one->ops : one->weight);
        }
        if (to) {
            to->credit += from->credit;
            to->address = from->address;
        }
    }
    return true;
}

bool rankings_merge(struct rankings *sum, const struct rankings *part, struct renaming *renaming,
                    const struct selection *selection)
{
    sum->total += part->total;
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        if ((selection->tables & BIT(i)) &&
            !merge_table(&sum->tables[i], &part->tables[i], renaming, selection))
            return false;
    return true;
}

void rankings_clear(struct rankings *rankings)
{
    rankings->total = 0;
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        topk_free(&rankings->tables[i]);
}
