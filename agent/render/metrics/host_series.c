#include "agent/render/metrics/host_series.h"

void emit_node_cpus(struct walk *walk)
{
    const struct topology *topology = walk->input->summary->topology;
    char id[ID_WORD_SIZE];

    for (const struct node *node = topology->nodes; node < topology->nodes + topology->node_count;
         node++)
        if (node->cpu_count)
            walk_number(walk, LABELS(id_word(node->id, id)), node->cpu_count);
}

void emit_node_memory(struct walk *walk)
{
    const struct topology *topology = walk->input->summary->topology;
    char id[ID_WORD_SIZE];

    for (const struct node *node = topology->nodes; node < topology->nodes + topology->node_count;
         node++) {
        if (!node->total_bytes)
            continue;
        walk_number(walk, LABELS(id_word(node->id, id), "total"), (double)node->total_bytes);
        walk_number(walk, LABELS(id, "free"), (double)node->free_bytes);
    }
}

void emit_node_distance(struct walk *walk)
{
    const struct topology *topology = walk->input->summary->topology;
    const struct node *nodes = topology->nodes;
    char from_id[ID_WORD_SIZE], to_id[ID_WORD_SIZE];

    for (size_t from = 1; topology->distances && from < topology->node_count; from++) {
        for (size_t to = 1; nodes[from].cpu_count && to < topology->node_count; to++) {
            uint8_t distance = topology->distances[from * topology->node_count + to];

            if (distance && nodes[to].has_memory)
                walk_number(walk,
                            LABELS(id_word(nodes[from].id, from_id), id_word(nodes[to].id, to_id)),
                            distance);
        }
    }
}

void emit_node_info(struct walk *walk)
{
    const struct topology *topology = walk->input->summary->topology;
    char id[ID_WORD_SIZE], socket[ID_WORD_SIZE];

    for (const struct node *node = topology->nodes; node < topology->nodes + topology->node_count;
         node++) {
        id_word(node->id, id);
        if (node_type(node))
            walk_number(walk, LABELS(id, id, id_word(node->socket, socket), node_type(node)), 1);
    }
}

void emit_host_info(struct walk *walk)
{
    const struct topology *topology = walk->input->summary->topology;
    const struct cpu_model *cpu = &walk->input->summary->host.cpu;
    int sockets = (int)topology->socket_count, nodes = 0;
    char sockets_word[ID_WORD_SIZE], nodes_word[ID_WORD_SIZE];

    for (uint16_t i = 1; i < topology->node_count; i++)
        nodes += topology->nodes[i].cpu_count != 0;
    id_word(sockets ? sockets : ID_UNKNOWN, sockets_word);
    id_word(sockets && nodes && nodes % sockets == 0 ? nodes / sockets : ID_UNKNOWN, nodes_word);
    walk_number(
        walk,
        LABELS(cpu_vendor_name(cpu->vendor), cpu_model_microarch(cpu), sockets_word, nodes_word),
        1);
}

void emit_collector_up(struct walk *walk)
{
    const struct snapshot *snapshot = walk->input->snapshot;

    for (size_t i = 0; snapshot && i < snapshot->status.count; i++) {
        const struct status_entry *entry = &snapshot->status.entries[i];

        walk_number(walk, LABELS(entry->name), health_is_up(&entry->health));
    }
}

void emit_collector_info(struct walk *walk)
{
    const struct snapshot *snapshot = walk->input->snapshot;

    for (size_t i = 0; snapshot && i < snapshot->status.count; i++) {
        const struct status_entry *entry = &snapshot->status.entries[i];

        walk_number(walk,
                    LABELS(entry->name, entry->backend, health_state_name(entry->health.state),
                           entry->health.reason),
                    1);
    }
}

void emit_build_info(struct walk *walk)
{
    if (walk->input->agent)
        walk_number(walk, LABELS(IBS_VERSION), 1);
}

void emit_agent_figure(struct walk *walk)
{
    double figure;

    if (!walk->input->agent)
        return;
    memcpy(&figure, (const char *)walk->input->agent + walk->family->cell, sizeof(figure));
    walk_number(walk, NULL, figure);
}

void emit_destinations(struct walk *walk)
{
    const struct agent_figures *agent = walk->input->agent;
    const struct family *family = walk->family;
    const struct words *axis = family->axes[0];

    for (size_t i = 0; agent && i < agent->destination_count; i++) {
        const struct destination *one = agent->destinations[i];

        if (strcmp(one->output, family->output) != 0)
            continue;
        for (size_t at = 0; at < (axis ? axis->count : 1); at++)
            walk_number(walk, LABELS(one->endpoint, axis ? axis->names[at] : NULL),
                        (double)one->cells[family->cell + at]);
    }
}
