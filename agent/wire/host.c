#include "agent/wire/host.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/message.h"

static void encode_node(struct arena *arena, Ibs__V1__Host *host, const struct topology *topology,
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

void host_encode(struct arena *arena, Ibs__V1__Host *message, const struct host_info *host,
                 const struct topology *topology)
{
    message->name = (char *)host->name;
    message->vendor = (char *)cpu_vendor_name(host->cpu.vendor);
    message->microarch = (char *)cpu_model_microarch(&host->cpu);
    message->cpu_family = host->cpu.family;
    message->cpu_model = host->cpu.model;
    message->replay = host->is_replay;
    if (!topology)
        return;
    message->sockets = topology->socket_count;
    message->nodes = message_array(arena, topology->node_count);
    for (size_t i = 0; i < topology->node_count; i++)
        if (node_type(&topology->nodes[i]))
            encode_node(arena, message, topology, i);
}

/* The stream names no CPU, so they are numbered here only to be counted. */
static int decode_node(struct topology *topology, const Ibs__V1__Node *from, uint32_t *cpu_count)
{
    int index = from->id < 0 ? -EBADMSG : topology_add_node(topology, from->id);

    if (index < 0)
        return index;
    topology->nodes[index] =
        (struct node){.id = from->id,
                      .socket = from->socket < 0 ? ID_UNKNOWN : from->socket,
                      .cpu_count = from->cpus,
                      .spans_sockets = from->cpus && from->socket < 0 && topology->socket_count > 1,
                      .present = true,
                      .has_memory = from->memory_bytes || !from->cpus,
                      .total_bytes = from->memory_bytes,
                      .free_bytes = from->free_bytes};
    for (uint32_t i = 0; i < from->cpus && *cpu_count < CPUSET_LIMIT; i++, ++*cpu_count)
        cpuset_add(&topology->online, *cpu_count);
    return 0;
}

static int decode_distances(struct topology *topology, const Ibs__V1__Host *host)
{
    topology->distances = calloc(topology->node_count, topology->node_count);
    for (size_t i = 0; topology->distances && i < host->n_nodes; i++) {
        uint8_t *row =
            topology->distances +
            (size_t)topology_find_node(topology, host->nodes[i]->id) * topology->node_count;

        for (size_t j = 0; j < host->nodes[i]->n_distances && j < host->n_nodes; j++)
            row[topology_find_node(topology, host->nodes[j]->id)] =
                (uint8_t)host->nodes[i]->distances[j];
    }
    return topology->distances ? 0 : -ENOMEM;
}

int host_decode(struct summary *summary, const Ibs__V1__Host *message)
{
    struct host_info *host = &summary->host;
    uint32_t cpu_count = 0;
    int err = message->n_nodes > NODE_LIMIT ? -EBADMSG : 0;

    *summary = (struct summary){
        .host = {.is_known = true,
                 .cpu = {.family = message->cpu_family, .model = message->cpu_model},
                 .is_replay = message->replay},
        .topology = topology_new(NULL)};
    snprintf(host->name, sizeof(host->name), "%s", message->name);
    for (unsigned vendor = VENDOR_UNKNOWN; vendor <= VENDOR_OTHER; vendor++)
        if (strcmp(message->vendor, cpu_vendor_name(vendor)) == 0)
            host->cpu.vendor = vendor;

    if (!summary->topology)
        return -ENOMEM;
    summary->topology->socket_count = message->sockets < CPUSET_LIMIT ? message->sockets : 0;
    for (size_t i = 0; !err && i < message->n_nodes; i++)
        err = decode_node(summary->topology, message->nodes[i], &cpu_count);
    return err ? err : decode_distances(summary->topology, message);
}
