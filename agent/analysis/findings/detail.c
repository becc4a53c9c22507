#include "agent/analysis/findings/detail.h"

#include <string.h>

#include "agent/analysis/sharing.h"

#define DOMINANT_SHARE 0.8
/* A line with fewer has too few accesses for a verdict. */
#define LEAST_LINE_SAMPLES 10
#define MAX_JUDGED_LINES 256

static struct workload *owner_of(const struct examination *examination,
                                 const struct ranking *ranking, const struct topk_row *row)
{
    return examination_find(examination, ranking_name(ranking, row, KEY_GROUP));
}

/* A database's shared buffers have the name of a file, and yet are its own. So are its globals. */
static bool is_held_for_all(const char *data, const char *mapping)
{
    static const char *const own[] = {"/dev/zero", "/SYSV", "/anon_hugepage", "/memfd:", "//anon"};

    for (size_t i = 0; i < ARRAY_LENGTH(own); i++)
        if (strncmp(mapping, own[i], strlen(own[i])) == 0)
            return false;
    return strcmp(mapping, "[kernel]") == 0 || (mapping[0] == '/' && strcmp(data, mapping) == 0);
}

static void examine_data(struct examination *examination)
{
    const struct ranking *ranking = &examination->ranking;
    const struct topk *table = &examination->sampler->rankings.tables[RANK_DATA];

    examination->has_detail = table->count > 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct topk_row *row = &table->rows[i];
        struct workload *workload = owner_of(examination, ranking, row);
        const char *mapping = ranking_name(ranking, row, KEY_MAPPING);
        double remote = 0;

        if (!workload || !mapping)
            continue;
        for (size_t part = 0; part < row->parts.count; part++)
            remote += row->parts.slots[part].source == SOURCE_REMOTE_DRAM
                          ? row->parts.slots[part].weight
                          : 0;
        workload->data_cycles += row->weight;
        workload->remote_data_cycles += remote;
        if (is_held_for_all(ranking_name(ranking, row, KEY_DATA), mapping)) {
            workload->file_cycles += row->weight;
            workload->remote_file_cycles += remote;
        }
    }
}

static void examine_processes(struct examination *examination)
{
    const struct topk *table = &examination->sampler->rankings.tables[RANK_PROCESSES];

    for (size_t i = 0; i < table->count; i++) {
        struct workload *workload = owner_of(examination, &examination->ranking, &table->rows[i]);

        if (workload && table->rows[i].key.pid > 0 &&
            table->rows[i].weight >=
                DOMINANT_SHARE *
                    (workload->cost.cycles - (double)workload->cells[GROUP_TLB_REFILL_CYCLES]))
            workload->process = &table->rows[i];
    }
}

static void charge(struct contention *contention, const struct topk_row *line,
                   const struct topk_row *access)
{
    for (size_t i = 0; i < access->parts.count; i++) {
        const struct topk_part *part = &access->parts.slots[i];

        if (part->weight <= 0 || !(part->hitm == HITM_YES ||
                                   (BIT(part->source) & SOURCES_SHARED_CACHE & ~BIT(SOURCE_L3))))
            continue;
        saving_add(&contention->saving, part, 0);
        contention->other_l3_cycles += BIT(part->source) & SOURCES_OTHER_L3 ? part->weight : 0;
        contention->line = contention->line ? contention->line : line;
        contention->line_count += contention->latest != line;
        contention->latest = line;
    }
}

/* Padding would slow a lock that shares its line with what it guards, so "mixed" counts as true. */
static void examine_line(struct examination *examination, const struct topk_row *line)
{
    const struct cache_lines *lines = &examination->lines;
    enum sharing sharing = sharing_of(lines, line);

    for (size_t i = 0; sharing != SHARING_UNKNOWN && i < lines->accesses.rows->count; i++) {
        const struct topk_row *access = &lines->accesses.rows->rows[i];
        struct workload *workload = cache_lines_is_access_to(lines, access, line)
                                        ? owner_of(examination, &lines->accesses, access)
                                        : NULL;

        if (workload)
            charge(sharing == SHARING_FALSE ? &workload->false_sharing : &workload->true_sharing,
                   line, access);
    }
}

void detail_examine(struct examination *examination)
{
    const struct topk *lines = examination->lines.lines.rows;

    examine_data(examination);
    examine_processes(examination);
    for (size_t i = 0; i < lines->count && i < MAX_JUDGED_LINES; i++)
        if (row_figures_of(&lines->rows[i]).samples >= LEAST_LINE_SAMPLES)
            examine_line(examination, &lines->rows[i]);
}
