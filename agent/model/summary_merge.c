#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/model/summary.h"

int summary_add_nodes(struct summary *summary, struct sampler_summary *sampler,
                      const struct node_counts *counts, const struct topology *topology,
                      uint32_t measures, int32_t cpu_node)
{
    uint32_t lacking = sampler->info.measures & ~measures;
    struct node_counts *marked = lacking ? node_counts_new(counts->node_count) : NULL;
    uint16_t indexes[NODE_LIMIT + 1];

    if (lacking && !marked)
        return -ENOMEM;
    if (marked) {
        node_counts_add(marked, counts);
        node_counts_mark_unmeasured(marked, lacking);
    }
    for (uint16_t node = 0; node < counts->node_count; node++)
        indexes[node] = topology_find_node(summary->topology, topology->nodes[node].id);
    for (uint16_t node = 0; node < counts->node_count; node++)
        if (cpu_node == ANY_NODE || topology->nodes[node].id == cpu_node)
            node_counts_add_row(sampler->nodes, marked ? marked : counts, node, indexes);
    free(marked);
    return 0;
}

static bool has_group(const struct selection *selection, const struct group_name *name)
{
    char title[GROUP_TITLE_SIZE];

    return !selection_picks_processes(selection) && selection->cpu_node == ANY_NODE &&
           selection_has_group(selection, name->label,
                               selection->group ? group_name_title(name, title) : NULL);
}

static int merge_sampler(struct summary *sum, const struct summary *part,
                         const struct sampler_summary *from, struct renaming *renaming,
                         const struct selection *selection)
{
    struct sampler_summary *to;
    int err = summary_add_sampler(sum, &from->info, &to);

    if (err)
        return err;
    sampler_summary_add_span(to, from->start_wall_ns, from->end_wall_ns);
    sampled_time_add(&to->time, &from->time);
    if (!selection_picks_tenants(selection))
        err = summary_add_nodes(sum, to, from->nodes, part->topology, from->info.measures,
                                selection->cpu_node);
    if (err || ((to->info.measures ^ from->info.measures) & BIT(MEASURES_LATENCY)))
        return err;
    return rankings_merge(&to->rankings, &from->rankings, renaming, selection) &&
                   (!sum->ranks_hosts ||
                    rankings_merge_hosts(&to->rankings, &from->rankings, renaming, sum->ranks_hosts,
                                         part->ranks_hosts ? NULL : part->host.name))
               ? 0
               : -ENOMEM;
}

static bool has_sampler(const struct selection *selection, const struct sampler_summary *sampler)
{
    return !selection->sampler || strcmp(selection->sampler, sampler->info.name) == 0;
}

static int merge_samplers(struct summary *sum, const struct summary *part,
                          const struct selection *selection)
{
    struct renaming renaming;
    int err = renaming_init(&renaming, &part->names, &sum->names) ? 0 : -ENOMEM;

    for (size_t i = 0; !err && i < part->sampler_count; i++) {
        if (has_sampler(selection, &part->samplers[i]))
            err = merge_sampler(sum, part, &part->samplers[i], &renaming, selection);
        if (!err && sum->topology && !summary_fits(sum->sampler_count, sum->topology->node_count))
            err = -EFBIG;
    }
    free(renaming.numbers);
    return err;
}

static int merge_group(struct summary *sum, const struct summary *part, size_t group,
                       const struct selection *selection)
{
    size_t index;
    int err = summary_add_group(sum, part->groups[group], &index);

    for (size_t i = 0; !err && i < part->sampler_count; i++) {
        const struct sampler_summary *from = &part->samplers[i];

        if (has_sampler(selection, from) && group < from->group_count)
            err = sampler_summary_add_group(summary_find_sampler(sum, from->info.name), index,
                                            &from->groups[group]);
    }
    return err;
}

static bool has_reading(const struct selection *selection, const struct reading_total *total)
{
    if (total->group)
        return has_group(selection, total->group);
    return !selection_picks_tenants(selection) &&
           (total->key.type->scope == SCOPE_NODE
                ? selection_has_node(selection, (int32_t)total->key.place)
                : selection->cpu_node == ANY_NODE);
}

/* A level is that of the summary which ends later. */
static int merge_readings(struct summary *sum, const struct summary *part,
                          const struct selection *selection)
{
    int err = 0;

    sum->readings.counted_ns += part->readings.counted_ns;
    for (size_t i = 0; !err && i < part->readings.count; i++) {
        struct reading_total total = part->readings.items[i];
        const struct reading_total *known =
            part->end_wall_ns < sum->end_wall_ns ? readings_find(&sum->readings, &total) : NULL;

        if (known && !isnan(known->level))
            total.level = NAN;
        if (has_reading(selection, &total))
            err = readings_add(&sum->readings, &total);
    }
    return err;
}

int summary_merge_selected(struct summary *sum, const struct summary *part,
                           const struct selection *selection)
{
    if (!notes_merge(&sum->notes, &part->notes))
        return -ENOMEM;
    if (!selection_has_time(selection, part->start_wall_ns, part->end_wall_ns) ||
        (part->host.is_known && !part->host.is_several &&
         !selection_has_host(selection, part->host.name)))
        return 0;

    int err = summary_add_topology(sum, part->topology);

    if (!err)
        err = merge_samplers(sum, part, selection);
    for (size_t i = 0; !err && i < part->group_count; i++)
        if (has_group(selection, part->groups[i]))
            err = merge_group(sum, part, i, selection);
    if (!err)
        err = merge_readings(sum, part, selection);
    if (!err && !placement_merge(&sum->placement, part->placement))
        err = -ENOMEM;
    host_info_merge(&sum->host, &part->host);
    summary_add_span(sum, part->start_wall_ns, part->end_wall_ns);
    sum->duration_ns += part->duration_ns;
    if (part->agent_start_wall_ns > sum->agent_start_wall_ns)
        sum->agent_start_wall_ns = part->agent_start_wall_ns;
    return err;
}

int summary_merge(struct summary *sum, const struct summary *part)
{
    return summary_merge_selected(sum, part, &SELECT_ALL);
}

/* Counts are added up. A level, such as a frequency, is no one's. */
static int forget_places(struct readings *readings)
{
    struct readings together = {.counted_ns = readings->counted_ns};
    int err = 0;

    for (size_t i = 0; !err && i < readings->count; i++) {
        struct reading_total total = readings->items[i];

        total.key.place = total.group ? total.key.place : ID_UNKNOWN;
        total.level = NAN;
        err = total.key.type->is_level ? 0 : readings_add(&together, &total);
    }
    readings_free(readings);
    *readings = together;
    return err;
}

int summary_forget_nodes(struct summary *summary)
{
    static const uint16_t unknown[NODE_LIMIT + 1] = {NODE_UNKNOWN};

    for (size_t i = 0; i < summary->sampler_count; i++) {
        struct node_counts *apart = summary->samplers[i].nodes, *together = node_counts_new(1);

        if (!together)
            return -ENOMEM;
        for (uint16_t node = 0; node < apart->node_count; node++)
            node_counts_add_row(together, apart, node, unknown);
        summary->samplers[i].nodes = together;
        free(apart);
    }
    placement_unref(summary->placement);
    summary->placement = NULL;
    topology_unref(summary->topology);
    summary->topology = topology_new(NULL);
    return summary->topology ? forget_places(&summary->readings) : -ENOMEM;
}
