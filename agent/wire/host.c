#include "agent/wire/host.h"

#include "agent/base/message.h"
#include "ibs/v1/telemetry.pb-c.h"

static void add_labels(struct arena *arena, Ibs__V1__Host *host, const struct pairs *labels)
{
    host->labels = message_array(arena, labels->count);
    for (size_t i = 0; i < labels->count; i++) {
        Ibs__V1__Host__LabelsEntry *entry =
            MESSAGE_APPEND(arena, host, labels, ibs__v1__host__labels_entry);

        if (!entry)
            return;
        entry->key = labels->items[i].name;
        entry->value = labels->items[i].value;
    }
}

static void add_node(struct arena *arena, Ibs__V1__Host *host, const struct topology *topology,
                     size_t index)
{
    Ibs__V1__Node *node = MESSAGE_APPEND(arena, host, nodes, ibs__v1__node);

    if (!node)
        return;
    node->id = topology->nodes[index].id;
    node->socket = topology->nodes[index].socket;
    node->cpus = topology->nodes[index].cpu_count;
    node->memory_bytes = topology->nodes[index].total_bytes;
    node->free_bytes = topology->nodes[index].free_bytes;
    node->distances = arena_take(arena, topology->node_count, sizeof(*node->distances));
    for (size_t to = 0; node->distances && to < topology->node_count; to++)
        if (node_type(&topology->nodes[to]))
            node->distances[node->n_distances++] =
                topology->distances ? topology->distances[index * topology->node_count + to] : 0;
}

struct frame *host_frame(struct output_context *output_context, const struct publisher_range *range)
{
    struct snapshot *snapshot = publisher_snapshot(&output_context->publisher);
    Ibs__V1__StreamMessage message = IBS__V1__STREAM_MESSAGE__INIT;
    Ibs__V1__Host host = IBS__V1__HOST__INIT;
    struct arena arena = {0};

    if (!snapshot)
        return NULL;

    struct config_ref *config_ref = current_config_current(&output_context->current_config);

    message.kind_case = IBS__V1__STREAM_MESSAGE__KIND_HOST;
    message.host = &host;
    host.name = (char *)output_context->host_name;
    host.run_id = output_context->publisher.run_id;
    host.agent_version = IBS_VERSION;
    host.start_unix_nano = output_context->start_wall_ns;
    host.window_nano = config_ref->config.window_ns;
    host.vendor = (char *)cpu_vendor_name(output_context->cpu.vendor);
    host.microarch = (char *)cpu_model_microarch(&output_context->cpu);
    host.cpu_family = output_context->cpu.family;
    host.cpu_model = output_context->cpu.model;
    host.sockets = snapshot->topology->socket_count;
    host.replay = output_context->is_replay;
    host.oldest_sequence = range->oldest;
    host.newest_sequence = range->newest;
    add_labels(&arena, &host, &config_ref->config.labels);
    host.nodes = message_array(&arena, snapshot->topology->node_count);
    for (size_t i = 0; i < snapshot->topology->node_count; i++)
        if (node_type(&snapshot->topology->nodes[i]))
            add_node(&arena, &host, snapshot->topology, i);

    struct frame *frame = arena.failed ? NULL : frame_of_message(&message.base);

    arena_free(&arena);
    config_ref_unref(config_ref);
    snapshot_unref(snapshot);
    return frame;
}
