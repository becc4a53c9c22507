#include "agent/analysis/findings/facts_alone.h"

#include "agent/analysis/findings/rule.h"
#include "agent/base/figures.h"

#define NEARLY_ALL 0.8
#define MOST 0.6
#define LEAST_BYTES (64 * 0x1p20)
#define MAX_SENTENCES 10

/* The one node that it ran on, or else the one that it may run on. ID_UNKNOWN if there are several.
 */
static int32_t home_of(const struct examination *examination, const struct workload *workload,
                       const struct group_placement *facts)
{
    int32_t home = workload ? examination_node(examination, busiest_node(examination, workload))->id
                            : ID_UNKNOWN;
    double there = 0, all = 0;

    if (workload) {
        workload_foreach_part(part, workload)
        {
            there += part->cpu_node == home ? part->ops : 0;
            all += part->ops;
        }
    }
    if (home != ID_UNKNOWN && there >= NEARLY_ALL * all)
        return home;
    return __builtin_popcountll(facts->cpu_nodes) == 1 ? __builtin_ctzll(facts->cpu_nodes)
                                                       : ID_UNKNOWN;
}

static json_t *say(json_t *sentences, struct buffer *text)
{
    sentences = json_push(sentences, text->failed ? NULL : json_text(buffer_text(text)));
    buffer_free(text);
    return sentences;
}

json_t *facts_alone_json(const struct examination *examination, const struct selection *selection)
{
    const struct placement *placement = examination->facts;
    json_t *sentences = json_array();
    struct buffer text = {0};
    size_t count = 0;

    if (!placement)
        return json_push(sentences, json_string("There are no placement facts either."));
    if (placement->node_count < 2)
        return json_push(
            sentences,
            json_string("This host has one node, so no group's memory can be on the wrong one."));
    map_foreach (const struct group_placement, facts, &placement->groups) {
        const struct workload *workload = examination_find(examination, map_key(facts));
        int32_t home = home_of(examination, workload, facts);
        struct resident far = resident_beside(facts, home), all = resident_beside(facts, ANY_NODE);

        if (workload ? !workload->is_selected : selection_picks_tenants(selection))
            continue;
        count++;
        if (home == ID_UNKNOWN || resident_bytes(&far) < LEAST_BYTES ||
            resident_bytes(&far) < MOST * resident_bytes(&all) ||
            json_array_size(sentences) == MAX_SENTENCES)
            continue;
        buffer_printf(&text,
                      "%s runs on node %d, but %s of its %s lie on other nodes. Only samples can "
                      "tell whether it loads from there.",
                      workload ? workload->name : map_key(facts), home,
                      figure_bytes(resident_bytes(&far)).text,
                      figure_bytes(resident_bytes(&all)).text);
        sentences = say(sentences, &text);
    }
    if (json_array_size(sentences))
        return sentences;
    buffer_printf(
        &text,
        "Of the %zu busiest groups, none runs on one node while most of its memory lies on others.",
        count);
    return say(sentences, &text);
}
