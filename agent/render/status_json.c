#include "agent/render/status_json.h"

json_t *status_json_collector(const struct collector_status *status)
{
    const struct health *health = &status->health;

    return json_pack("{sb ss ss ss so ss}", "up", health_is_up(health), "backend", status->backend,
                     "state", health_state_name(health->state), "reason", health->reason, "cause",
                     json_text(health->cause), "fix", health->fix);
}

json_t *status_json_collectors(const struct status *status)
{
    json_t *collectors = json_object();

    for (unsigned i = 0; i < COLLECTOR_COUNT; i++)
        if (status->collectors[i].backend)
            collectors = json_put(collectors, collector_name(i),
                                  status_json_collector(&status->collectors[i]));
    return collectors;
}

static json_int_t total_of(const struct node_counts *node_counts, enum cell cell)
{
    count_t total = 0;

    for (uint16_t node = 0; node < node_counts->node_count; node++)
        total += node_counts_row(node_counts, node)[cell];
    return total > INT64_MAX ? INT64_MAX : (json_int_t)total;
}

static json_t *samplers_json(const struct snapshot *snapshot)
{
    json_t *samplers = json_array();

    for (size_t i = 0; i < snapshot->sampler_count; i++) {
        const struct sampler_totals *sampler = &snapshot->samplers[i];
        const struct sampler_cpus *cpus = &sampler->cpus;

        samplers = json_push(
            samplers, json_pack("{ss sI sI sI sI s{si si si si}}", "name", sampler->info.name,
                                "period", (json_int_t)sampler->info.period, "samples",
                                total_of(sampler->node_counts, CELL_SAMPLES), "lost",
                                total_of(sampler->node_counts, CELL_LOST_SAMPLES), "invalid",
                                total_of(sampler->node_counts, CELL_INVALID_SAMPLES), "cpus",
                                "wanted", cpus->wanted, "attached", cpus->attached, "excluded",
                                cpus->excluded, "silent", cpus->silent));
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

static json_t *host_json(const struct output_context *output_context, const struct pairs *constant,
                         const struct topology *topology)
{
    json_t *labels = json_object();

    for (size_t i = 0; i < constant->count; i++)
        labels = json_put(labels, constant->items[i].name, json_string(constant->items[i].value));
    return json_pack("{ss ss ss so so}", "name", output_context->host_name, "vendor",
                     cpu_vendor_name(output_context->cpu.vendor), "microarch",
                     cpu_model_microarch(&output_context->cpu), "labels", labels, "nodes",
                     nodes_json(topology));
}

static json_t *history_json(struct publisher *publisher)
{
    struct publisher_range range = publisher_range(publisher);

    return json_pack("{sI sI sf sI}", "oldest_sequence", (json_int_t)range.oldest,
                     "newest_sequence", (json_int_t)range.newest, "seconds",
                     (double)range.held_ns / NS_PER_SECOND, "bytes", (json_int_t)range.bytes);
}

json_t *status_json(struct output_context *output_context, const struct config *config,
                    const struct snapshot *snapshot)
{
    char started[CLOCK_TEXT_SIZE];

    return json_pack(
        "{ss sb ss ss sf sI so so so so}", "version", IBS_VERSION, "replay",
        output_context->is_replay, "run_id", output_context->publisher.run_id, "started",
        clock_format(output_context->start_wall_ns, started), "window_seconds",
        (double)config->window_ns / NS_PER_SECOND, "sequence", (json_int_t)snapshot->sequence,
        "history", history_json(&output_context->publisher), "host",
        host_json(output_context, &config->labels, snapshot->topology), "collectors",
        status_json_collectors(&snapshot->status), "samplers", samplers_json(snapshot));
}
