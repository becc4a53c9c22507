#include "agent/model/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

#define MAX_TABLE_BYTES ((size_t)256 * 1024 * 1024)
/* An agent has an open window, the totals and two snapshots, and counts by cgroup id. */
#define TABLES_PER_SAMPLER 4
#define ID_TABLE_BYTES ((size_t)896 * 1024)

const char summary_limit_message[] =
    "its events and nodes need more than the limit of 256 MiB of tables; record fewer events";

bool summary_fits(size_t sampler_count, uint16_t node_count)
{
    size_t table_bytes = node_count * numa_cell(node_count, 0) * sizeof(count_t);

    return sampler_count * (TABLES_PER_SAMPLER * table_bytes + ID_TABLE_BYTES) <= MAX_TABLE_BYTES;
}

void summary_add_span(struct summary *summary, int64_t start_wall_ns, int64_t end_wall_ns)
{
    span_widen(&summary->start_wall_ns, &summary->end_wall_ns, start_wall_ns, end_wall_ns);
}

void sampler_summary_add_span(struct sampler_summary *sampler, int64_t start_wall_ns,
                              int64_t end_wall_ns)
{
    span_widen(&sampler->start_wall_ns, &sampler->end_wall_ns, start_wall_ns, end_wall_ns);
}

static void clip_span(int64_t *start, int64_t *end, int64_t least, int64_t most)
{
    if (!*start && !*end)
        return;
    *start = *start < least ? least : *start < most ? *start : most - 1;
    *end = *end > most ? most : *end > *start ? *end : *start + 1;
}

void summary_clip(struct summary *summary, int64_t start_wall_ns, int64_t end_wall_ns)
{
    clip_span(&summary->start_wall_ns, &summary->end_wall_ns, start_wall_ns, end_wall_ns);
    for (size_t i = 0; i < summary->sampler_count; i++)
        clip_span(&summary->samplers[i].start_wall_ns, &summary->samplers[i].end_wall_ns,
                  start_wall_ns, end_wall_ns);
}

void sampler_summary_add_window(struct sampler_summary *sampler, const struct node_counts *counts,
                                const struct sampler_cpus *cpus, int64_t duration_ns)
{
    struct window_coverage window = {(uint64_t)duration_ns, *cpus,
                                     .measures_run_time =
                                         sampler->info.measures & BIT(MEASURES_RUN_TIME)};

    for (uint16_t node = 0; node < counts->node_count; node++) {
        const count_t *row = node_counts_row(counts, node);

        window.running_ns += count_narrow(row[CELL_RUNNING_NS]);
        window.samples += count_narrow(row[CELL_SAMPLES]);
        window.lost += count_narrow(row[CELL_LOST_SAMPLES]);
        if (row[CELL_PERIOD_SQUARES]) {
            sampler->time.events += (double)cells_sum(row + CELL_EVENTS, MODE_COUNT);
            sampler->time.period_squares += (double)row[CELL_PERIOD_SQUARES];
        }
    }

    struct sampled_time time = sampled_time_of(&window);

    sampled_time_add(&sampler->time, &time);
}

static uint16_t node_count_of(const struct summary *summary)
{
    return summary->topology ? summary->topology->node_count : 0;
}

int summary_add_topology(struct summary *summary, struct topology *topology)
{
    struct topology *joined = NULL;
    int err = 0;

    if (!topology || topology == summary->topology)
        return 0;
    if (summary->topology)
        err = topology_join(&joined, summary->topology, topology);
    else
        joined = topology_ref(topology);
    if (err)
        return err;
    topology_unref(summary->topology);
    summary->topology = joined;

    for (size_t i = 0; i < summary->sampler_count; i++) {
        if (!summary_fits(summary->sampler_count, joined->node_count))
            return -EFBIG;
        if (!node_counts_grow(&summary->samplers[i].nodes, joined->node_count))
            return -ENOMEM;
    }
    return 0;
}

struct sampler_summary *summary_find_sampler(const struct summary *summary, const char *name)
{
    for (size_t i = 0; i < summary->sampler_count; i++)
        if (strcmp(summary->samplers[i].info.name, name) == 0)
            return &summary->samplers[i];
    return NULL;
}

static void widen_sampler(struct sampler_summary *sampler, const struct sampler_info *info)
{
    uint32_t gained = info->measures & ~sampler->info.measures;

    node_counts_mark_unmeasured(sampler->nodes, gained);
    if (gained & BIT(MEASURES_LATENCY))
        rankings_clear(&sampler->rankings);
    if (sampler->info.period != info->period)
        sampler->info.period = 0;
    sampler->info.sees_only_loads &= info->sees_only_loads;
    sampler_info_widen(&sampler->info, info);
}

int summary_add_sampler(struct summary *summary, const struct sampler_info *info,
                        struct sampler_summary **out)
{
    *out = summary_find_sampler(summary, info->name);
    if (*out) {
        widen_sampler(*out, info);
        return 0;
    }

    struct node_counts *nodes = node_counts_new(node_count_of(summary));

    *out = nodes ? ARRAY_APPEND(summary->samplers, summary->sampler_count) : NULL;
    if (!*out) {
        free(nodes);
        return -ENOMEM;
    }
    **out = (struct sampler_summary){.info = *info, .nodes = nodes};
    rankings_init(&(*out)->rankings, summary->row_limit);
    return 0;
}

static int index_groups(struct summary *summary)
{
    for (size_t i = summary->group_indexes.count; i < summary->group_count; i++) {
        const char *label = summary->groups[i]->label;
        size_t *index = map_insert(&summary->group_indexes, label, strlen(label), sizeof(*index));

        if (!index)
            return -ENOMEM;
        *index = i;
    }
    return 0;
}

int summary_append_group(struct summary *summary, struct group_name *name)
{
    struct group_name **added = ARRAY_APPEND(summary->groups, summary->group_count);

    if (added)
        *added = group_name_ref(name);
    return added ? 0 : -ENOMEM;
}

static bool is_plain(const char *label)
{
    return strcmp(label, GROUP_LABEL_OTHER) == 0 || strcmp(label, GROUP_LABEL_UNKNOWN) == 0;
}

int summary_add_group(struct summary *summary, struct group_name *name, size_t *index)
{
    if (index_groups(summary))
        return -ENOMEM;

    const size_t *known = map_find(&summary->group_indexes, name->label, strlen(name->label));

    *index = known ? *known : summary->group_count;
    if (known) {
        group_name_update(&summary->groups[*index], name);
        return 0;
    }
    return summary->group_count <
                       (summary->group_limit ? summary->group_limit : SUMMARY_GROUP_LIMIT) ||
                   is_plain(name->label)
               ? summary_append_group(summary, name)
               : summary_add_plain_group(summary, GROUP_LABEL_OTHER, index);
}

int summary_add_plain_group(struct summary *summary, const char *label, size_t *index)
{
    struct group_name *name = group_name_new(&(struct group_name){.label = label});
    int err = name ? summary_add_group(summary, name, index) : -ENOMEM;

    group_name_unref(name);
    return err;
}

int sampler_summary_add_group(struct sampler_summary *sampler, size_t index,
                              const struct group_counts *counts)
{
    if (index >= sampler->group_count &&
        !ARRAY_EXTEND(sampler->groups, sampler->group_count, index + 1 - sampler->group_count))
        return -ENOMEM;
    group_counts_add(&sampler->groups[index], counts);
    return 0;
}

const struct group_counts *sampler_summary_group(const struct sampler_summary *sampler,
                                                 size_t index)
{
    static const struct group_counts none;

    return index < sampler->group_count ? &sampler->groups[index] : &none;
}

uint32_t sampler_summary_withheld(const struct sampler_summary *sampler)
{
    return node_counts_lacks_addresses(sampler->nodes) ? sampler->info.needs_address : 0;
}

enum sampler_merit sampler_merit(const struct sampler_info *info)
{
    if (info->measures & BIT(MEASURES_LATENCY))
        return MERIT_LOAD_CYCLES;
    return info->measures & BIT(MEASURES_FETCHES) ? MERIT_FETCHES : MERIT_EVENTS;
}

void summary_free(struct summary *summary)
{
    for (size_t i = 0; i < summary->sampler_count; i++) {
        free(summary->samplers[i].nodes);
        free(summary->samplers[i].groups);
        rankings_clear(&summary->samplers[i].rankings);
    }
    for (size_t i = 0; i < summary->group_count; i++)
        group_name_unref(summary->groups[i]);
    free(summary->samplers);
    free(summary->groups);
    map_free(&summary->group_indexes);
    readings_free(&summary->readings);
    placement_unref(summary->placement);
    notes_free(&summary->notes);
    name_table_free(&summary->names);
    topology_unref(summary->topology);
    *summary = (struct summary){0};
}
