#include "agent/render/overview_json.h"

#include <math.h>
#include <string.h>

#include "agent/analysis/coverage.h"
#include "agent/analysis/load_estimates.h"
#include "agent/analysis/main_sampler.h"
#include "agent/analysis/reading_figures.h"
#include "agent/analysis/sampler_figures.h"
#include "agent/base/clock.h"
#include "agent/model/labels.h"
#include "agent/render/provenance.h"

static json_t *put_number(json_t *object, const char *key, double number)
{
    return json_put(object, key, json_number(number));
}

static const struct sampler_summary *sampler_for(const struct summary *summary,
                                                 const struct selection *selection)
{
    return selection->sampler ? summary_find_sampler(summary, selection->sampler)
                              : main_sampler(summary);
}

/* Time in which it was paused, or not yet configured, would lower each rate. */
static double seconds_of(const struct summary *summary, const struct sampler_summary *sampler)
{
    return (double)(sampler->time.wanted_ns ? sampler->time.sampled_ns : summary->duration_ns) /
           NS_PER_SECOND;
}

static json_t *sources_json(const struct sampler_figures *figures)
{
    json_t *list = json_array();

    for (unsigned i = 1; i <= SOURCE_COUNT; i++) {
        const struct source_figures *one = &figures->by_op[OP_LOAD].sources[i % SOURCE_COUNT];

        if (one->ops > 0)
            list = json_push(list, json_pack("{ss sf sf sf so}", "source",
                                             source_words.names[i % SOURCE_COUNT], "loads",
                                             one->ops, "share", one->share, "samples", one->samples,
                                             "mean_cycles", json_number(one->latency.mean)));
    }
    return list;
}

static json_t *memory_json(const struct topology *topology, const struct sampler_summary *sampler,
                           int node)
{
    double loads = numa_figures_of(sampler, node, FIGURES_ALL, FIGURES_ALL).loads;
    json_t *list = json_array();
    char id[ID_WORD_SIZE];

    for (uint16_t i = 1; loads > 0 && i <= topology->node_count; i++) {
        uint16_t index = i % topology->node_count;
        struct numa_figures pair = numa_figures_of(sampler, node, index, FIGURES_ALL);

        if (pair.loads > 0 || topology->nodes[index].has_memory)
            list = json_push(list, json_pack("{ss sf sf so}", "mem_node",
                                             id_word(topology->nodes[index].id, id), "loads",
                                             pair.loads, "share", pair.loads / loads, "mean_cycles",
                                             json_number(pair.mean_cycles)));
    }
    return list;
}

static json_t *node_json(const struct summary *summary, const struct sampler_summary *sampler,
                         int node)
{
    double seconds = seconds_of(summary, sampler);
    int32_t id = node == FIGURES_ALL ? ID_UNKNOWN : summary->topology->nodes[node].id;
    bool has_memory = sampler_measures(&sampler->info, MEASURES_MEMORY);
    struct sampler_figures figures;
    char word[ID_WORD_SIZE];

    sampler_figures_of(&figures, sampler, node);

    json_t *json =
        json_pack("{ss sf so so}", "cpu_node", node == FIGURES_ALL ? "all" : id_word(id, word),
                  "samples", figures.samples, "sources", sources_json(&figures), "memory",
                  memory_json(summary->topology, sampler, node));

    json = put_number(json, "samples_per_second", ratio_of(figures.samples, seconds));
    json = put_number(json, "lost_share", figures.lost_share);
    json = put_number(json, "kernel_share", figures.kernel_share);
    json = put_number(
        json, "hertz",
        id == ID_UNKNOWN
            ? NAN
            : reading_figures_of(&summary->readings, &frequency_readings, NULL, id).value);
    json = put_number(json, "dram_samples",
                      has_memory ? node_counts_dram(figures.cells).samples : NAN);
    json = put_number(json, "dram_loads_per_second",
                      has_memory ? ratio_of(figures.dram_loads, seconds) : NAN);
    json = put_number(json, "dram_latency_cycles", figures.dram_latency_cycles);
    json = put_number(json, "remote_dram_share", figures.remote_dram_share);
    return put_number(json, "hitm_loads_per_second", ratio_of(figures.hitm_loads, seconds));
}

static json_t *nodes_json(const struct summary *summary, const struct sampler_summary *sampler)
{
    json_t *list = json_array();

    for (uint16_t i = 1; sampler && i <= summary->topology->node_count; i++) {
        uint16_t index = i % summary->topology->node_count;

        if (node_counts_row(sampler->nodes, index)[CELL_SAMPLES] ||
            (index != NODE_UNKNOWN && summary->topology->nodes[index].cpu_count))
            list = json_push(list, node_json(summary, sampler, index));
    }
    return list;
}

static bool is_first_of_its_name(const struct readings *readings, const struct reading_total *total)
{
    for (const struct reading_total *earlier = readings->items; earlier < total; earlier++)
        if (earlier->key.type == total->key.type && strcmp(earlier->key.name, total->key.name) == 0)
            return false;
    return true;
}

static json_t *readings_json(const struct readings *readings)
{
    json_t *list = json_array();

    for (size_t i = 0; i < readings->count; i++) {
        const struct reading_key *key = &readings->items[i].key;

        if (!key->type->is_level && is_first_of_its_name(readings, &readings->items[i]))
            list = json_push(
                list,
                json_pack(
                    "{ss so so so}", "family", key->type->family, "name", json_text(key->name),
                    "unit",
                    json_text(key->unit[0] || !key->type->unit ? key->unit : key->type->unit),
                    "per_second",
                    json_number(
                        reading_figures_of(readings, key->type, key->name, ANY_PLACE).per_second)));
    }
    return list;
}

static json_t *lacks_json(const struct summary *summary, const struct sampler_summary *sampler)
{
    json_t *list = json_array();

    if (!sampler || !sampler_measures(&sampler->info, MEASURES_MEMORY))
        return list;

    double loads = numa_figures_of(sampler, FIGURES_ALL, FIGURES_ALL, FIGURES_ALL).loads;

    if (loads <= 0)
        list = json_push(list, json_string("None of the sampled loads came from memory, so there "
                                           "is no traffic between nodes to show."));
    if (numa_figures_of(sampler, FIGURES_ALL, NODE_UNKNOWN, FIGURES_ALL).loads > loads / 2)
        list = json_push(list, json_string("Most loads lack their physical address, so the node of "
                                           "their memory is not known. Record with --phys-data."));
    if (numa_figures_of(sampler, NODE_UNKNOWN, FIGURES_ALL, FIGURES_ALL).loads > loads / 2 ||
        !topology_count_nodes(summary->topology))
        list = json_push(
            list, json_string(
                      "The samples do not say on which node they ran. Record with --sample-cpu."));
    if (!sampler_measures(&sampler->info, MEASURES_LATENCY))
        list = json_push(list, json_string("The samples have no latencies. Record with -W."));
    return list;
}

json_t *overview_json(const struct summary *summary, const struct rank_query *query)
{
    const struct sampler_summary *sampler = sampler_for(summary, &query->selection);
    const struct topology *topology = summary->topology;
    json_t *samplers = json_array();

    for (size_t i = 0; i < summary->sampler_count; i++)
        if (sampler_merit(&summary->samplers[i].info) > MERIT_FETCHES &&
            (summary->samplers[i].end_wall_ns || !summary->end_wall_ns))
            samplers = json_push(samplers, json_text(summary->samplers[i].info.name));

    json_t *answer = json_pack(
        "{ss? so sb sb s{ss ss si si si} so so so so}", "sampler",
        sampler ? sampler->info.name : NULL, "samplers", samplers, "samples_memory",
        sampler && sampler_measures(&sampler->info, MEASURES_MEMORY), "tells_cgroups",
        sampler && sampler_measures(&sampler->info, MEASURES_CGROUPS), "machine", "vendor",
        cpu_vendor_name(summary->host.cpu.vendor), "microarch",
        cpu_model_microarch(&summary->host.cpu), "sockets", (int)topology->socket_count, "nodes",
        (int)topology_count_nodes(topology), "cpus", (int)cpuset_count(&topology->online), "all",
        sampler ? node_json(summary, sampler, FIGURES_ALL) : json_null(), "nodes",
        nodes_json(summary, sampler), "readings", readings_json(&summary->readings), "lacks",
        lacks_json(summary, sampler));

    return provenance_add(answer, summary, sampler, query);
}

static json_t *put_time(json_t *object, const char *key, int64_t wall_ns)
{
    char text[CLOCK_TEXT_SIZE];

    return json_put(object, key, json_string(clock_format(wall_ns, text)));
}

json_t *timeline_point_json(const struct summary *summary, const struct selection *selection)
{
    const struct sampler_summary *sampler = sampler_for(summary, selection);
    json_t *point = put_time(put_time(json_object(), "start", summary->start_wall_ns), "end",
                             summary->end_wall_ns);
    struct selection named = *selection;
    struct load_estimates estimates = {0};

    named.sampler = sampler ? sampler->info.name : NULL;
    if (sampler && !load_estimates_of(&estimates, summary, &named)) {
        json_decref(point);
        return NULL;
    }
    if (summary->agent_start_wall_ns)
        point = put_time(point, "agent_start", summary->agent_start_wall_ns);
    for (size_t i = 0; i < LOAD_FIGURE_COUNT; i++)
        point = put_number(point, load_figure_names[i],
                           ratio_of(estimates.figures[i].part, estimates.figures[i].whole));
    point = json_put(point, "sampler", sampler ? json_text(sampler->info.name) : json_null());
    point = put_number(point, "samples_per_second",
                       sampler ? ratio_of(estimates.samples, seconds_of(summary, sampler)) : NAN);
    point = put_number(
        point, "dram_loads_per_second",
        estimates.figures[LOAD_CYCLES_PER_KOP].whole > 0
            ? ratio_of(estimates.figures[DRAM_LATENCY_CYCLES].whole, seconds_of(summary, sampler))
            : NAN);
    point = put_number(
        point, "paused_share",
        sampler ? 1 - ratio_of((double)sampler->time.sampled_ns, (double)sampler->time.wanted_ns)
                : NAN);
    return json_put(put_number(point, "coverage", coverage_of(sampler)), "readings",
                    readings_json(&summary->readings));
}
