#include "agent/analysis/findings/rule.h"

#include <math.h>
#include <stdarg.h>

/* A group that hardly waits for memory gains nothing from a large share of that wait. */
#define LEAST_CYCLES_PER_OP 0.01
#define FEW_SAMPLES 10
/* Usual distances within a socket and between two. */

#define SAME_SOCKET_DISTANCE 12
#define FARTHEST_IN_SOCKET 15
#define CROSS_SOCKET_DISTANCE 20

bool saving_matters(const struct saving *saving, const struct workload *workload)
{
    return saving_is_certain(saving, &workload->cost) &&
           saving->cycles >= LEAST_CYCLES_PER_OP * (double)workload->cells[GROUP_EVENTS];
}

void finding_note(struct finding *finding, const char *key, double value)
{
    finding->evidence = json_put(finding->evidence, key, json_number(value));
}

void finding_say(struct finding *finding, const char *format, ...)
{
    va_list arguments;

    if (finding->summary.size)
        buffer_add_text(&finding->summary, " ");
    va_start(arguments, format);
    buffer_vprintf(&finding->summary, format, arguments);
    va_end(arguments);
}

unsigned node_distance(const struct examination *examination, uint16_t from, uint16_t to)
{
    const struct topology *topology = examination->summary->topology;
    unsigned distance =
        topology->distances ? topology->distances[from * topology->node_count + to] : 0;

    if (distance > LOCAL_DISTANCE)
        return distance;
    return topology_locality(topology, from, to) == LOCALITY_SAME_SOCKET ? SAME_SOCKET_DISTANCE
                                                                         : CROSS_SOCKET_DISTANCE;
}

static struct latency slower(struct latency a, struct latency b)
{
    return isnan(a.mean) || b.mean > a.mean ? b : a;
}

static struct latency if_sampled(const struct topk_part *loads, unsigned least)
{
    return loads->samples >= least ? latency_of_loads(loads) : (struct latency){NAN, NAN};
}

/*
 * The slower of its own and the node's, so that a node whose channels are busy promises little.
 * Programs differ by more than two nodes of one socket do, so there only its own can show a gap
 * wider than the firmware's.
 */
struct latency local_latency(const struct examination *examination, const struct workload *workload,
                             uint16_t node, double remote, unsigned distance)
{
    const struct latency by_distance = {remote * LOCAL_DISTANCE / distance, 0};
    struct topk_part own = {0};

    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);

        if (route.is_dram && route.cpu == route.memory)
            topk_part_add(&own, part);
    }

    struct latency local =
        slower(if_sampled(&own, FINDING_LEAST_SAMPLES),
               if_sampled(&examination->local_loads[node], FINDING_LEAST_SAMPLES));

    if (isnan(local.mean))
        local = if_sampled(&examination->all_local_loads, FEW_SAMPLES);
    if (isnan(local.mean) ||
        (own.samples < FINDING_LEAST_SAMPLES && distance <= FARTHEST_IN_SOCKET))
        local = slower(local, by_distance);
    return local;
}

uint16_t busiest_node(const struct examination *examination, const struct workload *workload)
{
    double weights[NODE_LIMIT + 1] = {0};
    uint16_t busiest = NODE_UNKNOWN;

    workload_foreach_part(part, workload)
    {
        uint16_t node = topology_find_node(examination->summary->topology, part->cpu_node);

        weights[node] += part->ops;
        busiest = weights[node] > weights[busiest] ? node : busiest;
    }
    return busiest;
}

struct resident resident_beside(const struct group_placement *facts, int32_t except)
{
    struct resident sum = {0};

    for (size_t i = 0; facts && i < facts->resident_count; i++) {
        if (facts->resident[i].node == except)
            continue;
        sum.anonymous += facts->resident[i].anonymous;
        sum.shared += facts->resident[i].shared;
        sum.file += facts->resident[i].file;
    }
    return sum;
}

struct claim claims_on(const struct examination *examination, uint16_t node)
{
    struct claim sum = {.node = node};

    map_foreach (const struct workload, workload, &examination->workloads) {
        sum.cpus += workload->claim.node == node ? workload->claim.cpus : 0;
        sum.bytes += workload->claim.node == node ? workload->claim.bytes : 0;
    }
    return sum;
}
