#include "agent/render/metrics/group_series.h"

#include "agent/render/metrics/sampler_series.h"

/* The places that this sampler can find loads in, on this host, as bits of enum served_by. */
static uint32_t reach_of(const struct sampler_info *info, const struct topology *topology)
{
    uint32_t sources = info->sources & sources_of_host(topology), places = 0;

    for (unsigned source = 0; source < SOURCE_COUNT; source++)
        places |= sources & BIT(source) ? BIT(served_by_of(source)) : 0;
    return places;
}

static void emit_sampler(struct walk *walk, const struct sampler_summary *sampler)
{
    const struct summary *summary = walk->input->summary;
    const struct snapshot *snapshot = walk->input->snapshot;
    const struct words *axis = walk->family->axes[0];
    const char *name = sampler->info.name;
    uint32_t reach = reach_of(&sampler->info, summary->topology);

    for (size_t i = 0; i < summary->group_count; i++) {
        const count_t *cells = sampler_summary_group(sampler, i)->cells;
        const char *label = summary->groups[i]->label;

        walk->created_wall_ns = snapshot ? snapshot->group_created_wall_ns[i] : 0;
        if (!axis)
            walk_cells(walk, LABELS(name, label), cells + walk->family->cell);
        for (unsigned served = 0; axis && served < axis->count; served++)
            if ((reach & BIT(served)) || cells[GROUP_LOADS + served])
                walk_cells(walk, LABELS(name, label, axis->names[served]),
                           cells + walk->family->cell + served);
    }
}

void emit_group_cells(struct walk *walk)
{
    const struct summary *summary = walk->input->summary;
    uint32_t needed = BIT(MEASURES_CGROUPS) | BIT(walk->family->needs);

    for (size_t i = 0; i < summary->sampler_count; i++)
        if ((summary->samplers[i].info.measures & needed) == needed &&
            !(walk->family->facts &&
              (sampler_summary_withheld(&summary->samplers[i]) & walk->family->facts)))
            emit_sampler(walk, &summary->samplers[i]);
}

void emit_group_info(struct walk *walk)
{
    const struct summary *summary = walk->input->summary;

    for (size_t i = 0; i < summary->group_count; i++) {
        const struct group_name *name = summary->groups[i];

        walk_number(walk,
                    LABELS(name->label, group_type_name(name->type), name->pod_uid, name->pod_name,
                           name->pod_namespace, name->vm, name->slurm_job),
                    1);
    }
}

void emit_groups_displaced(struct walk *walk)
{
    if (walk->input->summary->group_count && walk->input->agent)
        walk_number(walk, NULL, (double)walk->input->snapshot->groups_displaced);
}

void emit_group_memory(struct walk *walk)
{
    const struct summary *summary = walk->input->summary;
    char id[ID_WORD_SIZE];

    for (size_t i = 0; walk->input->snapshot && i < summary->group_count; i++) {
        const char *label = summary->groups[i]->label;
        const struct group_placement *group = placement_find_group(summary->placement, label);

        for (size_t at = 0; group && group->is_costliest && at < group->resident_count; at++)
            walk_number(walk, LABELS(label, id_word(group->resident[at].node, id)),
                        resident_bytes(&group->resident[at]));
    }
}

void emit_findings(struct walk *walk)
{
    const struct finding_savings *findings =
        walk->input->agent ? &walk->input->agent->findings : NULL;

    for (size_t i = 0; findings && i < findings->count; i++)
        walk_number(walk, LABELS(findings->items[i].cgroup, findings->items[i].kind),
                    findings->items[i].cycles_per_second);
}
