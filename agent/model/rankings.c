#include "agent/model/rankings.h"

#include <stdlib.h>

/* A line's number within 47 bits of address leaves room for a process id. */
#define LINE_PID_SHIFT 41

void rankings_init(struct rankings *rankings, size_t row_limit)
{
    *rankings = (struct rankings){0};
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        rankings->tables[i].limit = row_limit;
    rankings->tables[RANK_GROUPS].limit *= 4;
    rankings->tables[RANK_SYMBOLS].limit *= 2;
}

/* Where the CPU cannot tell a modified line, one from another core's cache is the best sign. */
static bool is_contended(const struct topk_part *part, const struct sample *sample)
{
    if (part->hitm != HITM_UNMEASURED)
        return part->hitm == HITM_YES;
    return sample->op == OP_LOAD && (BIT(sample->source) & SOURCES_SHARED_CACHE & ~BIT(SOURCE_L3));
}

/* Its line is 0 if it has no address. */
static struct topk_key line_of(const struct sample *sample, const struct topk_key *who)
{
    uint64_t address = sample->physical_address ? sample->physical_address : sample->data_address;
    struct topk_key line = {{[KEY_HOST] = who->names[KEY_HOST]},
                            .line = sample->op == OP_NONE ? 0 : address / CACHE_LINE_BYTES};

    if (line.line && !sample->physical_address)
        line.line = LINE_IS_OPAQUE | (line.line ^ (uint64_t)sample->pid << LINE_PID_SHIFT);
    return line;
}

static bool add_line(struct rankings *rankings, const struct ranked_samples *samples,
                     const struct topk_key *who)
{
    const struct sample *sample = samples->sample;
    struct topk *lines = &rankings->tables[RANK_CACHE_LINES];
    struct topk_key line = line_of(sample, who);

    if (!line.line)
        return false;

    struct topk_row *row = is_contended(&samples->part, sample)
                               ? topk_add(lines, &line, &samples->part, samples->part.weight)
                               : topk_find(lines, &line);

    if (row && !row->address)
        row->address = sample->data_address - sample->data_address % CACHE_LINE_BYTES;
    return row != NULL;
}

/* It counts only once its line is known to be contended. Most stores share nothing. */
static void add_access(struct rankings *rankings, const struct ranked_samples *samples,
                       struct topk_key access)
{
    const struct sample *sample = samples->sample;
    struct topk_key line = line_of(sample, &access);

    if (!line.line || !topk_find(&rankings->tables[RANK_CACHE_LINES], &line))
        return;
    access.line = line.line;
    access.offset = (sample->physical_address ? sample->physical_address : sample->data_address) %
                    CACHE_LINE_BYTES;
    /* An update is a load to the sampler, and a write to whoever shares the line. */
    access.op = (sample->traits & BIT(TRAIT_LOCKED)) || sample->also_stores ? OP_STORE : sample->op;

    struct topk_row *row =
        topk_add(&rankings->tables[RANK_ACCESSES], &access, &samples->part, samples->part.ops);

    if (!row)
        return;
    topk_row_note_offset(row, samples->code_offset);
    /* Some recordings tell only the CPU. */
    thread_vote_add(&row->threads,
                    (struct thread_vote){sample->tid > 0 ? sample->tid : (int32_t)~sample->cpu, 1});
}

enum {
    GROUP = BIT(KEY_GROUP) | BIT(KEY_TITLE),
    PROCESS = BIT(KEY_HOST) | BIT(KEY_PROCESS), /* with its id */
    PROGRAM = BIT(KEY_PROCESS),                 /* only its name */
    CODE = BIT(KEY_SYMBOL) | BIT(KEY_OBJECT) | BIT(KEY_BUILD_ID) | BIT(KEY_CAVEAT),
    SOURCE = CODE | BIT(KEY_SOURCE),
    STACK = CODE | BIT(KEY_CALLERS),
    DATA = BIT(KEY_DATA) | BIT(KEY_MAPPING) | BIT(KEY_CAVEAT),
    /* A row of a table that has these cannot be without them. */
    NEEDED = BIT(KEY_GROUP) | PROCESS | BIT(KEY_SYMBOL) | BIT(KEY_OBJECT) | BIT(KEY_DATA),
};

static const struct {
    unsigned names;
    enum caveat_kind caveat;
} kinds[RANK_TABLE_COUNT] = {
    [RANK_GROUPS] = {.names = GROUP},
    [RANK_PROCESSES] = {.names = GROUP | PROCESS},
    [RANK_SYMBOLS] = {GROUP | CODE, CAVEAT_OF_CODE},
    [RANK_PROCESS_SYMBOLS] = {GROUP | PROCESS | CODE, CAVEAT_OF_CODE},
    [RANK_CACHE_LINES] = {.names = BIT(KEY_HOST)},
    [RANK_ACCESSES] = {GROUP | PROCESS | SOURCE | DATA, CAVEAT_OF_LINE},
    [RANK_SOURCE_LINES] = {GROUP | PROGRAM | SOURCE, CAVEAT_OF_LINE},
    [RANK_PROCESS_SOURCE_LINES] = {GROUP | PROCESS | SOURCE, CAVEAT_OF_LINE},
    [RANK_DATA] = {GROUP | DATA, CAVEAT_OF_DATA},
    [RANK_PROCESS_DATA] = {GROUP | PROCESS | DATA, CAVEAT_OF_DATA},
    [RANK_STACKS] = {GROUP | PROGRAM | STACK, CAVEAT_OF_STACK},
    [RANK_PROCESS_STACKS] = {GROUP | PROCESS | STACK, CAVEAT_OF_STACK},
    [RANK_PROFILE] = {GROUP | PROGRAM | SOURCE | STACK, CAVEAT_OF_CODE},
    [RANK_PROCESS_PROFILE] = {GROUP | PROCESS | SOURCE | STACK, CAVEAT_OF_CODE},
};

/* Takes the lowest bit off a set, and gives its number. */
static unsigned take_bit(unsigned *bits)
{
    unsigned number = (unsigned)__builtin_ctz(*bits);

    *bits &= *bits - 1;
    return number;
}

unsigned rank_tables_names(unsigned tables)
{
    unsigned names = 0;

    for (tables &= RANK_ALL_TABLES; tables;)
        names |= kinds[take_bit(&tables)].names;
    return names;
}

bool rank_table_takes(enum rank_table table, const struct topk_key *key)
{
    unsigned names = 0;

    for (unsigned name = 0; name < KEY_NAME_COUNT; name++)
        names |= key->names[name] ? BIT(name) : 0;
    return !(names & ~kinds[table].names) && !(kinds[table].names & NEEDED & ~names);
}

struct topk_key rank_table_key(enum rank_table table, const struct topk_key *whole)
{
    struct topk_key key = {.pid = (kinds[table].names & PROCESS) == PROCESS ? whole->pid : 0};

    for (unsigned names = kinds[table].names; names;) {
        unsigned name = take_bit(&names);

        key.names[name] = whole->names[name];
    }
    return key;
}

static void add_row(struct rankings *rankings, enum rank_table table,
                    const struct ranked_samples *samples, const struct topk_key *who)
{
    if (table == RANK_ACCESSES) {
        add_access(rankings, samples, rank_table_key(table, who));
    } else if (samples->part.weight > 0) {
        struct topk_key key = rank_table_key(table, who);
        struct topk_row *row =
            topk_add(&rankings->tables[table], &key, &samples->part, samples->part.weight);

        if (row && key.names[KEY_SYMBOL])
            topk_row_note_offset(row, samples->code_offset);
    }
}

static void add_to_group(struct rankings *rankings, struct name_table *names,
                         const struct ranked_samples *samples)
{
    struct topk *table = &rankings->tables[RANK_GROUPS];
    struct topk_key key = {0};
    bool is_named = name_table_add(names, samples->names[KEY_GROUP], &key.names[KEY_GROUP]) &&
                    name_table_add(names, samples->names[KEY_TITLE], &key.names[KEY_TITLE]);
    const struct topk_row *row = is_named ? topk_find(table, &key) : NULL;

    for (size_t i = 0; row && i < samples->part_count; i++)
        topk_parts_prefetch(&row->parts, &samples->parts[i]);
    for (const struct topk_part *part = samples->parts; part < samples->parts + samples->part_count;
         part++) {
        rankings->total += part->weight;
        if (!is_named)
            table->floor += part->weight;
        else if (part->weight > 0)
            topk_add(table, &key, part, part->weight);
    }
}

bool rankings_add(struct rankings *rankings, struct name_table *names,
                  const struct ranked_samples *samples, unsigned tables)
{
    if (!samples->sample) {
        add_to_group(rankings, names, samples);
        return false;
    }

    const double weight = samples->part.weight;
    struct topk_key who = {.pid = samples->sample->pid};
    bool is_whole = true;

    tables &= RANK_ALL_TABLES;
    if (tables & BIT(RANK_GROUPS))
        rankings->total += weight;
    if (!(tables & RANK_NAMED_TABLES))
        rankings->unnamed += samples->is_named_later ? weight : 0;
    else if (!(tables & BIT(RANK_GROUPS)))
        rankings->unnamed -= weight;

    for (unsigned wanted = rank_tables_names(tables); wanted;) {
        unsigned name = take_bit(&wanted);

        is_whole &=
            !samples->names[name] || name_table_add(names, samples->names[name], &who.names[name]);
    }
    for (unsigned left = tables & ~BIT(RANK_CACHE_LINES); left;) {
        unsigned table = take_bit(&left);
        const char *caveat = samples->caveats[kinds[table].caveat];

        who.names[KEY_CAVEAT] = NAME_NONE;
        if (is_whole && (!caveat || name_table_add(names, caveat, &who.names[KEY_CAVEAT])))
            add_row(rankings, table, samples, &who);
        else
            rankings->tables[table].floor += weight;
    }
    return is_whole && (tables & BIT(RANK_CACHE_LINES)) && add_line(rankings, samples, &who);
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

        if (!*number && key->names[i] &&
            !name_table_add(renaming->to, name_table_text(renaming->from, key->names[i]), number))
            return false;
        key->names[i] = *number;
    }
    return true;
}

enum judgement {
    UNJUDGED,
    LEFT_OUT,
    SELECTED
};

/* Patterns are slow, so each name is judged once. */
struct tenant_filter {
    const struct selection *selection;
    const struct name_table *names;
    struct verdicts {
        uint8_t as_group, as_process; /* enum judgement */
        uint32_t title;               /* with which the group was judged */
    } * verdicts;                     /* by the name's number; NULL if all pass */
};

/* A title may come late, so a group is judged again whenever a row has another. */
static void judge_groups(const struct tenant_filter *filter, const struct topk *table)
{
    for (size_t i = 0; filter->verdicts && i < table->count; i++) {
        const uint32_t *names = table->rows[i].key.names;
        struct verdicts *group = &filter->verdicts[names[KEY_GROUP]];

        if (!names[KEY_GROUP] || group->as_group == SELECTED ||
            (group->as_group == LEFT_OUT && group->title == names[KEY_TITLE]))
            continue;
        group->title = names[KEY_TITLE];
        group->as_group =
            selection_has_group(filter->selection, name_table_text(filter->names, names[KEY_GROUP]),
                                name_table_text(filter->names, names[KEY_TITLE]))
                ? SELECTED
                : LEFT_OUT;
    }
}

static bool is_selected(const struct tenant_filter *filter, const struct topk_key *key)
{
    const struct selection *selection = filter->selection;
    uint32_t process = key->names[KEY_PROCESS];

    /* A line belongs to nobody. */
    if (!filter->verdicts || !key->names[KEY_GROUP])
        return true;
    if (filter->verdicts[process].as_process == UNJUDGED)
        filter->verdicts[process].as_process =
            selection_has_process(selection, name_table_text(filter->names, process)) ? SELECTED
                                                                                      : LEFT_OUT;
    return filter->verdicts[key->names[KEY_GROUP]].as_group == SELECTED &&
           filter->verdicts[process].as_process == SELECTED &&
           (!selection->pid || key->pid == selection->pid);
}

/* With a `common` key, all rows become one. */
static bool merge_table(struct topk *sum, const struct topk *part, struct renaming *renaming,
                        const struct tenant_filter *filter, const struct topk_key *common)
{
    judge_groups(filter, part);
    /* First, so that a row which has to go meanwhile allows for what the part may have missed. */
    sum->floor += part->floor;
    for (size_t i = 0; i < part->count; i++) {
        const struct topk_row *from = &part->rows[i];
        struct topk_key key = from->key;
        struct topk_row *to = NULL;

        if (!is_selected(filter, &key))
            continue;
        if (common)
            key = *common;
        else if (!renaming_apply(renaming, &key))
            return false;
        for (size_t j = 0; j < from->parts.capacity; j++) {
            const struct topk_part *one = &from->parts.slots[j];

            if (one->is_used && selection_has_node(filter->selection, one->cpu_node) &&
                !(to = topk_add(sum, &key, one, key.op ? one->ops : one->weight)))
                return false;
        }
        if (to && !common) {
            to->credit += from->credit;
            to->address = from->address;
            topk_row_note_offset(to, from->code_offset);
            thread_vote_add(&to->threads, from->threads);
        }
    }
    return true;
}

/* False if there is no memory. Release `verdicts` with free(). */
static bool filter_init(struct tenant_filter *filter, const struct selection *selection,
                        const struct name_table *names)
{
    *filter = (struct tenant_filter){selection, names, NULL};
    return !selection_picks_tenants(selection) ||
           (filter->verdicts = calloc(names->count + 1, sizeof(*filter->verdicts)));
}

bool rankings_merge(struct rankings *sum, const struct rankings *part, struct renaming *renaming,
                    const struct selection *selection)
{
    struct tenant_filter filter;
    bool is_whole = filter_init(&filter, selection, renaming->from);

    sum->total += part->total;
    sum->unnamed += part->unnamed;
    for (size_t i = 0; is_whole && i < RANK_TABLE_COUNT; i++)
        if (selection->tables & BIT(i))
            is_whole = merge_table(&sum->tables[i], &part->tables[i], renaming, &filter, NULL);
    free(filter.verdicts);
    return is_whole;
}

bool rankings_merge_hosts(struct rankings *sum, const struct rankings *part,
                          struct renaming *renaming, const struct selection *selection,
                          const char *host)
{
    const struct topk *rows =
        !host ? &part->hosts
              : &part->tables[selection_picks_processes(selection) ? RANK_PROCESSES : RANK_GROUPS];
    struct topk_key key = {0};
    struct tenant_filter filter;
    bool is_whole = filter_init(&filter, selection, renaming->from) &&
                    (!host || name_table_add(renaming->to, host, &key.names[KEY_HOST])) &&
                    merge_table(&sum->hosts, rows, renaming, &filter, host ? &key : NULL);

    free(filter.verdicts);
    return is_whole;
}

void rankings_clear(struct rankings *rankings)
{
    rankings->total = rankings->unnamed = 0;
    for (size_t i = 0; i < RANK_TABLE_COUNT; i++)
        topk_free(&rankings->tables[i]);
    topk_free(&rankings->hosts);
}
