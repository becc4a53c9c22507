#include "agent/analysis/findings/findings.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/analysis/findings/facts_alone.h"
#include "agent/analysis/findings/rule.h"
#include "agent/analysis/sampler_figures.h"
#include "collectors/base/array.h"

#define MAX_SET_ASIDE 20

static const struct rule *const rules[] = {
    &misplaced_rule,    &false_sharing_rule, &true_sharing_rule,    &cache_spread_rule,
    &tlb_pressure_rule, &slow_tier_rule,     &noisy_neighbour_rule,
};

struct ranked {
    struct ranked_item {
        double cycles;
        json_t *json;
    } * items;
    size_t count;
    bool has_failed;
};

/* Takes over the JSON. */
static void ranked_add(struct ranked *ranked, double cycles, json_t *json)
{
    struct ranked_item *item = json ? ARRAY_APPEND(ranked->items, ranked->count) : NULL;

    ranked->has_failed |= !item;
    if (item)
        *item = (struct ranked_item){cycles, json};
    else
        json_decref(json);
}

static int by_cycles(const void *left, const void *right)
{
    const struct ranked_item *a = left, *b = right;

    return (a->cycles < b->cycles) - (a->cycles > b->cycles);
}

/* Frees it. */
static json_t *ranked_json(struct ranked *ranked, size_t limit)
{
    json_t *list = ranked->has_failed ? NULL : json_array();

    if (ranked->count)
        qsort(ranked->items, ranked->count, sizeof(*ranked->items), by_cycles);
    for (size_t i = 0; i < ranked->count; i++)
        if (i < limit)
            list = json_push(list, ranked->items[i].json);
        else
            json_decref(ranked->items[i].json);
    free(ranked->items);
    return list;
}

static json_t *finding_json(const struct examination *examination, const struct workload *workload,
                            const struct rule *rule, struct finding *finding)
{
    bool rests_on_facts = rule == &misplaced_rule || rule == &cache_spread_rule ||
                          rule == &tlb_pressure_rule || rule == &slow_tier_rule;

    if (rests_on_facts && !workload->facts)
        finding_say(finding,
                    "This rests on the samples alone, with no placement facts of the group.");
    finding->evidence =
        json_put(finding->evidence, "placement_facts", json_boolean(workload->facts));
    finding_note(finding, "busy_cpus", workload->facts ? workload->facts->busy_cpus : NAN);

    json_t *json =
        json_pack("{ss so so so sI sf sf so sO sO}", "kind", rule->kind, "cgroup",
                  json_text(workload->group->label), "name", json_text(workload->name), "summary",
                  json_text(buffer_text(&finding->summary)), "samples",
                  (json_int_t)fmin(round(finding->saving.samples), 0x1p62), "saving_share",
                  finding->saving.cycles / finding->cost.cycles, "saving_margin",
                  saving_margin(&finding->saving, &finding->cost), "saving_cycles_per_second",
                  json_number(finding->saving.cycles / examination->seconds), "evidence",
                  finding->evidence, "fixes", finding->fixes);

    return finding->victims ? json_put(json, "victims", json_incref(finding->victims)) : json;
}

static void apply(const struct examination *examination, struct workload *workload,
                  const struct rule *rule, struct ranked *found, struct ranked *set_aside)
{
    struct finding finding = {.cost = workload->cost,
                              .claim = workload->claim,
                              .evidence = json_object(),
                              .fixes = json_array(),
                              .concerns_selection = workload->is_selected};
    enum outcome outcome = rule->judge(examination, workload, &finding);

    if (outcome == OUTCOME_FOUND)
        workload->claim = finding.claim;
    if (outcome == OUTCOME_FOUND && finding.concerns_selection)
        ranked_add(found, finding.saving.cycles,
                   finding_json(examination, workload, rule, &finding));
    if (outcome == OUTCOME_SET_ASIDE && finding.concerns_selection)
        ranked_add(set_aside, finding.saving.cycles,
                   json_pack("{ss so so so}", "kind", rule->kind, "cgroup",
                             json_text(workload->group->label), "name", json_text(workload->name),
                             "reason", json_text(buffer_text(&finding.summary))));
    found->has_failed |= finding.summary.failed;
    buffer_free(&finding.summary);
    json_decref(finding.evidence);
    json_decref(finding.fixes);
    json_decref(finding.victims);
}

/* `other` is many groups. So is `unknown`, unless it is nearly all that there is. */
static bool is_one_workload(const struct examination *examination, const struct workload *workload)
{
    if (strcmp(workload->group->label, GROUP_LABEL_UNKNOWN) == 0)
        return workload->cost.cycles >= 0.9 * examination->ranking.total;
    return strcmp(workload->group->label, GROUP_LABEL_OTHER) != 0;
}

static const char *obstacle_to(const struct rule *rule, const struct examination *examination)
{
    if (!examination->sampler || !sampler_measures(&examination->sampler->info, MEASURES_LATENCY))
        return "there are no memory samples";
    if (examination->summary->host.is_several)
        return "these samples are of several hosts, so choose one with --host";
    if (!examination->sampler->group_count)
        return examination->sampler->time.samples ? "cgroups are not counted"
                                                  : "there are no memory samples";
    return rule->obstacle(examination);
}

static json_t *apply_rules(const struct examination *examination, size_t limit)
{
    json_t *checked = json_array(), *unchecked = json_array();
    struct ranked found = {0}, set_aside = {0};

    for (const struct rule *const *rule = rules; rule < rules + ARRAY_LENGTH(rules); rule++) {
        const char *obstacle = obstacle_to(*rule, examination);
        json_t *entry = json_pack("{ss ss}", "kind", (*rule)->kind, "subject", (*rule)->subject);

        if (obstacle) {
            unchecked = json_push(unchecked, json_put(entry, "reason", json_string(obstacle)));
            continue;
        }
        checked = json_push(checked, entry);
        map_foreach (struct workload, workload, &examination->workloads)
            if (is_one_workload(examination, workload))
                apply(examination, workload, *rule, &found, &set_aside);
    }
    return json_pack("{sI so so so so}", "finding_count", (json_int_t)found.count, "findings",
                     ranked_json(&found, limit), "set_aside",
                     ranked_json(&set_aside, MAX_SET_ASIDE), "checked", checked, "not_checked",
                     unchecked);
}

/* How small a problem would have been seen, in the costliest of the selected groups. */
static json_t *sensitivity_json(const struct examination *examination)
{
    const struct workload *costliest = NULL;
    json_int_t count = 0, blind = 0;

    map_foreach (const struct workload, workload, &examination->workloads) {
        if (!workload->is_selected || !is_one_workload(examination, workload))
            continue;
        costliest = costliest ? costliest : workload;
        count++;
        blind += !(saving_least_visible(&workload->cost) <= 0.5);
    }
    return json_pack("{sI sI so so}", "groups", count, "groups_with_few_samples", blind, "name",
                     costliest ? json_text(costliest->name) : json_null(), "smallest_visible_share",
                     json_number(costliest ? saving_least_visible(&costliest->cost) : NAN));
}

/* A selection of processes or of a node stands for the groups that have rows in it. */
static bool select_workloads(struct examination *examination, const struct findings_query *query)
{
    const struct selection *selection = &query->side.query->selection;
    struct ranking chosen;
    bool is_whole =
        ranking_of(&chosen, examination->summary, selection, rank_table_of_tenants(selection));

    examination->picks_groups = selection_picks_tenants(selection);
    for (size_t i = 0; is_whole && i < chosen.rows->count; i++) {
        struct workload *workload =
            examination_find(examination, ranking_name(&chosen, &chosen.rows->rows[i], KEY_GROUP));

        if (workload)
            workload->is_selected = true;
    }
    map_foreach (struct workload, workload, &examination->workloads) {
        if (query->process && query->process->command)
            snprintf(workload->name, sizeof(workload->name), "%s", query->process->command[0]);
        else if (query->process)
            snprintf(workload->name, sizeof(workload->name), "process %d", query->process->pid);
        else if (strcmp(workload->group->label, GROUP_LABEL_UNKNOWN) == 0)
            snprintf(workload->name, sizeof(workload->name), "the sampled work");
    }
    ranking_free(&chosen);
    return is_whole;
}

json_t *findings_of(const struct findings_query *query)
{
    struct examination examination, earlier = {0};
    bool is_whole =
        examination_init(&examination, query->side.summary, query->side.query->selection.sampler);
    const struct sampler_summary *sampler = examination.sampler;
    json_t *answer = NULL;

    examination.slices = query->side.slices;
    examination.process = query->process;
    examination.may_name_code = query->may_name_code;
    if (is_whole && sampler && query->earlier) {
        is_whole = examination_init(&earlier, query->earlier, sampler->info.name);
        examination.earlier = earlier.ranking.is_in_cycles ? &earlier : NULL;
    }
    if (is_whole && select_workloads(&examination, query)) {
        bool has_memory_samples =
            sampler && examination.ranking.is_in_cycles && sampler->time.samples;

        answer = apply_rules(&examination, query->side.query->limit);
        answer = json_put(answer, "memory_samples", json_boolean(has_memory_samples));
        answer = json_put(answer, "placement_facts", json_boolean(examination.facts));
        answer = json_put(answer, "sensitivity",
                          has_memory_samples ? sensitivity_json(&examination) : json_null());
        answer = json_put(answer, "observations",
                          has_memory_samples
                              ? json_array()
                              : facts_alone_json(&examination, &query->side.query->selection));
    }
    examination_free(&examination);
    examination_free(&earlier);
    return answer;
}
