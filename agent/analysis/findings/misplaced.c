/* A group's threads run on some nodes, and the memory that they load lies on others. */
#include <math.h>
#include <string.h>

#include "agent/analysis/findings/fixes.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/figures.h"

#define NEARLY_ALL 0.8
#define SOME 0.1
/* With 250 groups, chance alone passes this on about one host in forty. */
#define Z_UNEVEN 3.7
/* Interleaved pages are not all equally hot. */
#define UNEVEN_FROM 1.2
#define HEADROOM 0.9
#define BUSY_CPUS_ERROR 0.1
#define FULL_FROM_FOREIGN_PAGES 100

/* Its loads from DRAM whose two nodes are known, in ops. */
struct traffic {
    double by_cpu[NODE_LIMIT + 1], by_memory[NODE_LIMIT + 1];
    double ops, samples, unplaced_ops;
    struct topk_part remote;
    uint16_t runs_on, held_on,
        farthest; /* the last serves the most loads to `runs_on` from elsewhere */
};

/* Keeping the group to one node, by moving its threads or its pages there. */
struct move {
    uint16_t node;
    bool moves_pages;
    struct latency local;
    struct saving saving;
};

static const char *obstacle(const struct examination *examination)
{
    const struct topology *topology = examination->summary->topology;

    if (topology_count_nodes(topology) == 1)
        return "this host has one node";
    return topology_count_nodes(topology) && examination->has_nodes
               ? NULL
               : "this source does not say on which nodes each group ran";
}

static bool is_placed(struct route route)
{
    return route.is_dram && route.cpu != NODE_UNKNOWN && route.memory != NODE_UNKNOWN;
}

static void count_traffic(struct traffic *traffic, const struct examination *examination,
                          const struct workload *workload)
{
    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);

        traffic->unplaced_ops += route.is_dram && !is_placed(route) ? part->ops : 0;
        if (!is_placed(route))
            continue;
        traffic->by_cpu[route.cpu] += part->ops;
        traffic->by_memory[route.memory] += part->ops;
        traffic->ops += part->ops;
        traffic->samples += (double)part->samples;
        if (route.cpu != route.memory)
            topk_part_add(&traffic->remote, part);
        if (traffic->by_cpu[route.cpu] > traffic->by_cpu[traffic->runs_on])
            traffic->runs_on = route.cpu;
        if (traffic->by_memory[route.memory] > traffic->by_memory[traffic->held_on])
            traffic->held_on = route.memory;
    }
    for (uint16_t node = 1; node < examination->summary->topology->node_count; node++)
        if (node != traffic->runs_on &&
            traffic->by_memory[node] > traffic->by_memory[traffic->farthest])
            traffic->farthest = node;
}

/* Loads that are local now, but not on that node, become remote and count against it. */
static struct move plan(const struct examination *examination, const struct workload *workload,
                        const struct traffic *traffic, bool moves_pages)
{
    double remote = latency_of_loads(&traffic->remote).mean, ops = 0;
    struct move move = {moves_pages ? traffic->runs_on : traffic->held_on,
                        .moves_pages = moves_pages};

    move.local = local_latency(examination, workload, move.node, remote,
                               node_distance(examination, traffic->runs_on, traffic->farthest));
    workload_foreach_part(part, workload)
    {
        struct route route = route_of(examination, part);

        if (!is_placed(route))
            continue;
        if (route.cpu != route.memory && (moves_pages ? route.cpu : route.memory) == move.node) {
            saving_add(&move.saving, part, move.local.mean);
            ops += part->ops;
        } else if (route.cpu == route.memory && route.cpu != move.node) {
            saving_lose(&move.saving, part, fmax(0, remote - move.local.mean));
        }
    }
    move.saving.variance = ops * ops * move.local.variance;
    return move;
}

/* The number of nodes that serve it evenly, its own among them; or 0. */
static unsigned interleaved_nodes(const struct traffic *traffic, uint16_t node_count)
{
    double most = traffic->by_memory[traffic->held_on], ops = 0;
    unsigned count = 0;

    for (uint16_t node = 1; node < node_count; node++) {
        if (traffic->by_memory[node] >= most / 4) {
            ops += traffic->by_memory[node];
            count++;
        }
    }
    if (count < 2 || traffic->by_memory[traffic->runs_on] < most / 4)
        return 0;

    double even = 1.0 / count,
           error = sqrt(even * (1 - even) * traffic->ops / (traffic->samples * ops));

    return most / ops < fmax(even + Z_UNEVEN * error, UNEVEN_FROM * even) ? count : 0;
}

static bool is_in_files(const struct examination *examination, const struct workload *workload,
                        const struct traffic *traffic)
{
    struct resident far =
        resident_beside(workload->facts, examination_node(examination, traffic->runs_on)->id);

    if (workload->remote_data_cycles >= traffic->remote.weight / 2)
        return workload->remote_file_cycles >= workload->remote_data_cycles / 2;
    return (double)far.file > NEARLY_ALL * resident_bytes(&far);
}

/* Its share of remote loads in some of the slices, and its samples of DRAM there. */
static double remote_share_in(const struct examination *examination,
                              const struct workload *workload, size_t first, size_t end,
                              double *samples)
{
    double local = 0, remote = 0;

    for (const struct summary *slice = examination->slices->items + first;
         slice < examination->slices->items + end; slice++) {
        const struct sampler_summary *sampler =
            summary_find_sampler(slice, examination->sampler->info.name);

        for (size_t i = 0; sampler && i < sampler->group_count; i++) {
            if (strcmp(slice->groups[i]->label, workload->group->label) != 0)
                continue;
            local += (double)sampler->groups[i].cells[GROUP_LOADS + SERVED_BY_LOCAL_DRAM];
            remote += (double)sampler->groups[i].cells[GROUP_LOADS + SERVED_BY_REMOTE_DRAM];
        }
    }
    *samples = (local + remote) / workload->period;
    return ratio_of(remote, local + remote);
}

static bool is_balancing(const struct examination *examination)
{
    return examination->facts && (examination->facts->settings.numa_balancing & BALANCES_NODES) &&
           examination->facts->settings.migrated_pages_per_second > 0;
}

static bool is_improving(const struct examination *examination, const struct workload *workload)
{
    size_t count = examination->slices ? examination->slices->count : 0;
    double early_samples, late_samples;

    if (count < 2)
        return false;

    double early = remote_share_in(examination, workload, 0, count / 2, &early_samples);
    double late = remote_share_in(examination, workload, count - count / 2, count, &late_samples);
    double mean = (early + late) / 2;

    return early - late >=
           fmax(SOME, Z_95 * sqrt(mean * (1 - mean) * (1 / early_samples + 1 / late_samples)));
}

/* The cases in which no move is right, whatever room there is. */
static enum outcome excuse(const struct examination *examination, const struct workload *workload,
                           const struct traffic *traffic, struct finding *finding)
{
    unsigned interleaved = interleaved_nodes(traffic, examination->summary->topology->node_count);
    int32_t home = examination_node(examination, traffic->runs_on)->id;

    if (interleaved)
        return SET_ASIDE(finding,
                         "It loads evenly from %u nodes, as interleaved memory does. Binding it to "
                         "one would cut its bandwidth.",
                         interleaved);
    if (is_in_files(examination, workload, traffic))
        return SET_ASIDE(
            finding, "Its remote loads are of files, of tmpfs or of the kernel's memory. One copy "
                     "of those serves everyone, and moving it would slow the other readers.");
    if (workload->facts && workload->facts->memory_nodes &&
        workload->facts->memory_nodes == node_bit(home) &&
        traffic->by_cpu[traffic->runs_on] >= NEARLY_ALL * traffic->ops)
        return SET_ASIDE(
            finding,
            "It is bound to node %d already, so its remote loads are of pages that others own.",
            home);
    if (workload->facts && workload->facts->is_pinned)
        return SET_ASIDE(finding, "A device has pinned its pages, so they cannot move. Start it on "
                                  "the node of that device.");
    if (is_balancing(examination) && is_improving(examination, workload))
        return SET_ASIDE(finding, "NUMA balancing is moving its pages, and its share of remote "
                                  "loads is falling. Ask again in five minutes.");
    return OUTCOME_NOTHING;
}

/* The busy CPUs that it would bring to that node. */
static double cpus_moved(const struct workload *workload, const struct traffic *traffic,
                         uint16_t node)
{
    return workload->busy_cpus * (1 - traffic->by_cpu[node] / traffic->ops);
}

/* Whether it would take at most that share of the node's CPUs. True if that is not known. */
static bool cpus_fit(const struct examination *examination, const struct workload *workload,
                     const struct traffic *traffic, uint16_t index, double share)
{
    const struct node_placement *node =
        placement_find_node(examination->facts, examination_node(examination, index)->id);

    if (!node || isnan(node->pool.idle_cpus))
        return true;

    double idle = fmax(0, node->pool.idle_cpus - claims_on(examination, index).cpus);

    return !(workload->busy_cpus > share * node->pool.cpus + BUSY_CPUS_ERROR ||
             cpus_moved(workload, traffic, index) > idle + BUSY_CPUS_ERROR);
}

/* Threads on several nodes that share one node's memory were probably spread for want of room. */
static bool threads_fit(const struct examination *examination, const struct workload *workload,
                        const struct traffic *traffic)
{
    const struct node_placement *node = placement_find_node(
        examination->facts, examination_node(examination, traffic->held_on)->id);
    bool is_shared = traffic->by_cpu[traffic->held_on] >= SOME * traffic->ops;

    if (!node || isnan(workload->busy_cpus) || isnan(node->pool.idle_cpus))
        return !is_shared;
    return cpus_fit(examination, workload, traffic, traffic->held_on, is_shared ? 0.5 : 1);
}

/* Where its size is not known, a node that is a quarter empty will do. */
static bool pages_fit(const struct examination *examination, const struct workload *workload,
                      const struct traffic *traffic)
{
    const struct node *home = examination_node(examination, traffic->runs_on);
    const struct node_placement *node = placement_find_node(examination->facts, home->id);
    struct resident far = resident_beside(workload->facts, home->id);
    double needed = resident_bytes(&far) > 0 ? resident_bytes(&far) : (double)home->total_bytes / 4;

    if (traffic->by_cpu[traffic->runs_on] < NEARLY_ALL * traffic->ops ||
        (!home->has_memory && examination->facts) ||
        !cpus_fit(examination, workload, traffic, traffic->runs_on, 1))
        return false;
    return !node || !(needed + claims_on(examination, traffic->runs_on).bytes >
                          HEADROOM * node->available_bytes ||
                      node->foreign_pages_per_second >= FULL_FROM_FOREIGN_PAGES);
}

static enum outcome explain_lack_of_room(const struct examination *examination,
                                         const struct workload *workload,
                                         const struct traffic *traffic, struct finding *finding)
{
    const struct node *home = examination_node(examination, traffic->runs_on),
                      *holder = examination_node(examination, traffic->held_on);
    struct resident all = resident_beside(workload->facts, ANY_NODE);

    if (workload->busy_cpus > holder->cpu_count ||
        (home->total_bytes && resident_bytes(&all) > (double)home->total_bytes))
        return SET_ASIDE(finding, "It is larger than one node. Keep it to the fewest nodes that "
                                  "fit, or run one instance on each node.");
    if (traffic->by_cpu[traffic->runs_on] < NEARLY_ALL * traffic->ops)
        return SET_ASIDE(finding,
                         "Its threads on several nodes load the memory of node %d, so no placement "
                         "helps. Shard that data, replicate it, or interleave it.",
                         holder->id);
    return SET_ASIDE(finding,
                     "Node %d has too little free memory or too few idle CPUs for it, and its "
                     "threads have no better place. That counts what the fixes of costlier groups "
                     "would take. Move something else first.",
                     home->id);
}

static void describe(const struct examination *examination, const struct workload *workload,
                     const struct traffic *traffic, const struct move *move,
                     struct finding *finding)
{
    uint16_t far = move->moves_pages || traffic->held_on == traffic->runs_on ? traffic->farthest
                                                                             : traffic->held_on;
    bool is_on_one_node = traffic->by_cpu[traffic->runs_on] >= NEARLY_ALL * traffic->ops &&
                          (move->moves_pages || move->node != traffic->runs_on);
    int32_t home = examination_node(examination, traffic->runs_on)->id,
            holder = examination_node(examination, is_on_one_node ? far : traffic->held_on)->id;
    double share = traffic->by_memory[is_on_one_node ? far : traffic->held_on] / traffic->ops,
           remote = latency_of_loads(&traffic->remote).mean;
    const struct node_placement *target =
        placement_find_node(examination->facts, examination_node(examination, move->node)->id);
    struct resident elsewhere = resident_beside(workload->facts, home);

    if (is_on_one_node)
        finding_say(finding, "%s runs on node %d, but %.0f%% of its DRAM loads come from node %d.",
                    workload->name, home, 100 * share, holder);
    else
        finding_say(finding,
                    "%s runs on several nodes, but %.0f%% of its DRAM loads come from node %d.",
                    workload->name, 100 * share, holder);
    finding_say(
        finding,
        "A load from another node takes it %.0f cycles, where a local one would take about %.0f.",
        remote, move->local.mean);
    if (target && move->moves_pages && resident_bytes(&elsewhere) > 0)
        finding_say(finding, "Node %d has room for the %s that would move.", home,
                    figure_bytes(resident_bytes(&elsewhere)).text);
    if (target && !move->moves_pages && !isnan(target->pool.idle_cpus))
        finding_say(finding,
                    "Node %d has %s idle CPUs, so moving the threads is cheaper than moving %s.",
                    holder, figure_cpus(target->pool.idle_cpus).text,
                    resident_bytes(&elsewhere) > 0 && is_on_one_node
                        ? figure_bytes(resident_bytes(&elsewhere)).text
                        : "the memory");
    if (is_balancing(examination))
        finding_say(finding,
                    "NUMA balancing is moving pages on this host, but has not mended this.");
    if (workload->group->type == GROUP_VM)
        finding_say(finding,
                    "This is the host's view, which cannot see how the guest places its own work.");

    finding_note(finding, "cpu_node", home);
    finding_note(finding, "mem_node", holder);
    finding_note(finding, "remote_dram_share", traffic->remote.ops / traffic->ops);
    finding_note(finding, "remote_latency_cycles", remote);
    finding_note(finding, "local_latency_cycles", move->local.mean);
    finding_note(finding, "idle_cpus", target ? target->pool.idle_cpus : NAN);
    finding_note(finding, "available_bytes", target ? target->available_bytes : NAN);
    finding->evidence =
        json_put(finding->evidence, "move", json_string(move->moves_pages ? "pages" : "threads"));
}

static enum outcome judge(const struct examination *examination, const struct workload *workload,
                          struct finding *finding)
{
    struct traffic traffic = {0};

    count_traffic(&traffic, examination, workload);
    if (traffic.remote.samples < FINDING_LEAST_SAMPLES || traffic.unplaced_ops > traffic.ops / 4)
        return OUTCOME_NOTHING;

    struct move threads = plan(examination, workload, &traffic, false),
                pages = plan(examination, workload, &traffic, true);
    bool threads_help = saving_matters(&threads.saving, workload),
         pages_help = saving_matters(&pages.saving, workload);

    finding->saving = threads.saving.cycles > pages.saving.cycles ? threads.saving : pages.saving;
    if (!threads_help && !pages_help) {
        /* Interleaved memory, read from every node, is remote however the group is bound. */
        struct saving all = {0};

        saving_add(&all, &traffic.remote, pages.local.mean);
        finding->saving = all;
        return saving_matters(&all, workload) &&
                       interleaved_nodes(&traffic, examination->summary->topology->node_count)
                   ? excuse(examination, workload, &traffic, finding)
                   : OUTCOME_NOTHING;
    }
    if (excuse(examination, workload, &traffic, finding) == OUTCOME_SET_ASIDE)
        return OUTCOME_SET_ASIDE;
    threads_help = threads_help && threads_fit(examination, workload, &traffic);
    pages_help = pages_help && pages_fit(examination, workload, &traffic);
    if (!threads_help && !pages_help)
        return explain_lack_of_room(examination, workload, &traffic, finding);

    /* Threads move at once and for nothing, and need no hard limit on memory. */
    const struct move *move =
        threads_help && (!pages_help || threads.saving.cycles >= 0.6 * pages.saving.cycles)
            ? &threads
            : &pages;

    struct resident far =
        resident_beside(workload->facts, examination_node(examination, move->node)->id);

    finding->saving = move->saving;
    finding->claim = (struct claim){move->node, fmax(0, cpus_moved(workload, &traffic, move->node)),
                                    .bytes = move->moves_pages ? resident_bytes(&far) : 0};
    describe(examination, workload, &traffic, move, finding);
    fix_by_binding(examination, workload, examination_node(examination, move->node)->id,
                   move->moves_pages, finding);
    return OUTCOME_FOUND;
}

const struct rule misplaced_rule = {"misplaced", "threads far from their memory", obstacle, judge};
