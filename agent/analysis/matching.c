#include "agent/analysis/matching.h"

#include "agent/base/buffer.h"
#include "agent/base/figures.h"
#include "collectors/base/nearest.h"

typedef void name_visitor(void *context, const char *label, const char *title);

/* One that was selected by its node or its process has only rows. */
static void visit_groups(const struct summary *summary, name_visitor *visit, void *context)
{
    char title[GROUP_TITLE_SIZE];

    for (size_t i = 0; i < summary->group_count; i++)
        visit(context, summary->groups[i]->label, group_name_title(summary->groups[i], title));
    for (size_t i = 0; i < summary->sampler_count; i++) {
        for (unsigned kind = RANK_GROUPS; kind <= RANK_PROCESSES; kind++) {
            const struct topk *table = &summary->samplers[i].rankings.tables[kind];

            for (size_t row = 0; row < table->count; row++)
                visit(context,
                      name_table_text(&summary->names, table->rows[row].key.names[KEY_GROUP]),
                      name_table_text(&summary->names, table->rows[row].key.names[KEY_TITLE]));
        }
    }
}

struct search {
    struct selection selection;
    bool is_found;
    struct nearest nearest;
    struct map offered;
};

static void look_for_group(void *context, const char *label, const char *title)
{
    struct search *search = context;

    search->is_found = search->is_found || selection_has_group(&search->selection, label, title);
}

static bool has_group(const struct summary *summary, const struct selection *selection)
{
    struct search search = {.selection = *selection};

    visit_groups(summary, look_for_group, &search);
    return search.is_found;
}

void matching_settle_group(struct selection *selection, const struct summary *summary)
{
    selection->group_is_exact = true;
    selection->group_is_exact = selection->group && has_group(summary, selection);
}

static bool has_node(const struct summary *summary, int32_t id)
{
    return id == ANY_NODE ||
           (summary->topology && topology_find_node(summary->topology, id) != NODE_UNKNOWN);
}

static bool has_process(const struct summary *summary, const struct selection *selection)
{
    for (size_t i = 0; i < summary->sampler_count; i++) {
        for (unsigned kind = RANK_PROCESSES; kind < RANK_TABLE_COUNT; kind++) {
            const struct topk *table = &summary->samplers[i].rankings.tables[kind];

            for (size_t row = 0; row < table->count; row++) {
                const struct topk_key *key = &table->rows[row].key;
                const struct name_table *names = &summary->names;

                if (key->names[KEY_PROCESS] && (!selection->pid || key->pid == selection->pid) &&
                    selection_has_process(selection,
                                          name_table_text(names, key->names[KEY_PROCESS])) &&
                    selection_has_group(selection, name_table_text(names, key->names[KEY_GROUP]),
                                        name_table_text(names, key->names[KEY_TITLE])))
                    return true;
            }
        }
    }
    return false;
}

static bool lacks_group(const struct summary *summary, const struct selection *selection)
{
    return (selection->group || selection->cgroup) && !has_group(summary, selection);
}

bool matching_finds(const struct summary *summary, const struct selection *selection)
{
    return (!selection->sampler || summary_find_sampler(summary, selection->sampler)) &&
           has_node(summary, selection->cpu_node) &&
           (selection_picks_processes(selection) ? has_process(summary, selection)
                                                 : !lacks_group(summary, selection));
}

static void offer(struct search *search, const char *name)
{
    size_t known = search->offered.count;

    if (map_insert(&search->offered, name, strlen(name), 0) && search->offered.count > known)
        nearest_offer(&search->nearest, name, strlen(name));
}

static void offer_group(void *context, const char *label, const char *title)
{
    struct search *search = context;
    bool wants_path = search->nearest.typed[0] == '/';

    offer(search, wants_path ? label : title ? title : figure_last_part(label));
}

static bool explain_tenants(const struct summary *everyone, const struct selection *selection,
                            struct notes *notes)
{
    const char *group = selection->group ? selection->group : selection->cgroup;
    bool is_of_group = lacks_group(everyone, selection);
    struct search search = {.nearest.typed = is_of_group ? group : selection->process};

    if (!is_of_group && !selection_picks_processes(selection))
        return notes_warn(notes, "That group had no sample on that node, or from that sampler.");
    if (!is_of_group && selection->pid)
        return notes_warn(notes,
                          "No process with the id %d is among those that were kept of that time%s.",
                          selection->pid, group ? " and group" : "");
    if (is_of_group)
        visit_groups(everyone, offer_group, &search);
    for (size_t i = 0; !is_of_group && i < everyone->sampler_count; i++) {
        const struct topk *table = &everyone->samplers[i].rankings.tables[RANK_PROCESSES];

        for (size_t row = 0; row < table->count; row++)
            offer(&search,
                  name_table_text(&everyone->names, table->rows[row].key.names[KEY_PROCESS]));
    }
    map_free(&search.offered);
    return notes_warn(notes, "No %s of that time matches \"%s\". The nearest names are: %s.",
                      is_of_group ? "group" : "process", search.nearest.typed,
                      nearest_list(&search.nearest).text);
}

bool matching_explain(const struct summary *everyone, const struct selection *selection,
                      struct notes *notes)
{
    bool lacks_sampler = selection->sampler && !summary_find_sampler(everyone, selection->sampler);
    struct buffer held = {0};

    if (!lacks_sampler && has_node(everyone, selection->cpu_node))
        return explain_tenants(everyone, selection, notes);
    for (size_t i = 0; lacks_sampler && i < everyone->sampler_count; i++)
        buffer_printf(&held, "%s%s", i ? ", " : "", everyone->samplers[i].info.name);
    for (uint16_t i = 1; !lacks_sampler && everyone->topology && i < everyone->topology->node_count;
         i++)
        buffer_printf(&held, "%s%d", i > 1 ? ", " : "", everyone->topology->nodes[i].id);

    const char *list = held.size ? buffer_text(&held) : "none";
    bool is_said = lacks_sampler
                       ? notes_warn(notes, "There is no sampler \"%s\". The samplers are: %s.",
                                    selection->sampler, list)
                       : notes_warn(notes, "There is no node %d. The nodes are: %s.",
                                    selection->cpu_node, list);

    is_said &= !held.failed;
    buffer_free(&held);
    return is_said;
}
