#include "agent/render/status_json.h"

#include "agent/analysis/sampler_figures.h"

json_t *status_json_collector(const char *backend, const struct health *health)
{
    return json_pack("{sb ss ss ss so ss}", "up", health_is_up(health), "backend", backend, "state",
                     health_state_name(health->state), "reason", health->reason, "cause",
                     json_text(health->cause), "fix", health->fix);
}

json_t *status_json_collectors(const struct status *status)
{
    json_t *json = json_object();

    for (const struct status_entry *entry = status->entries;
         entry < status->entries + status->count; entry++)
        json = json_put(json, entry->name, status_json_collector(entry->backend, &entry->health));
    return json;
}

static json_int_t total_of(const struct sampler_figures *figures, enum cell cell)
{
    return figures->cells[cell] > INT64_MAX ? INT64_MAX : (json_int_t)figures->cells[cell];
}

json_t *status_json_samplers(const struct snapshot *snapshot)
{
    json_t *samplers = json_array();

    for (size_t i = 0; i < snapshot->sampler_count; i++) {
        const struct sampler_summary *sampler = &snapshot->totals.samplers[i];
        const struct sampler_cpus *cpus = &snapshot->samplers[i].cpus;
        struct sampler_figures figures;

        sampler_figures_of(&figures, sampler, FIGURES_ALL);
        samplers = json_push(
            samplers,
            json_pack("{ss sI sI sI sI s{si si si si}}", "name", sampler->info.name, "period",
                      (json_int_t)sampler->info.period, "samples", total_of(&figures, CELL_SAMPLES),
                      "lost", total_of(&figures, CELL_LOST_SAMPLES), "invalid",
                      total_of(&figures, CELL_INVALID_SAMPLES), "cpus", "wanted", cpus->wanted,
                      "attached", cpus->attached, "excluded", cpus->excluded, "silent",
                      cpus->silent));
    }
    return samplers;
}

static json_t *nodes_json(const struct topology *topology)
{
    json_t *nodes = json_array();

    for (uint16_t i = 0; i < topology->node_count; i++) {
        const struct node *node = &topology->nodes[i];

        if (node_type(node))
            nodes = json_push(
                nodes,
                json_pack("{si ss so si so}", "id", node->id, "type", node_type(node), "socket",
                          node->socket == ID_UNKNOWN ? json_null() : json_integer(node->socket),
                          "cpus", node->cpu_count, "memory_bytes",
                          node->has_memory && !node->total_bytes
                              ? json_null()
                              : json_integer((json_int_t)node->total_bytes)));
    }
    return nodes;
}

json_t *status_json_host(const struct summary *summary, const struct pairs *constant)
{
    json_t *labels = json_object();

    for (size_t i = 0; i < constant->count; i++)
        labels = json_put(labels, constant->items[i].name, json_string(constant->items[i].value));
    return json_pack("{so ss ss so so}", "name", json_text(summary->host.name), "vendor",
                     cpu_vendor_name(summary->host.cpu.vendor), "microarch",
                     cpu_model_microarch(&summary->host.cpu), "labels", labels, "nodes",
                     nodes_json(summary->topology));
}
