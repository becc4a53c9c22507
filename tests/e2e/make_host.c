/*
 * usage: make_host < MODEL > STREAM
 * Samples a modelled host at the default period, and writes its minutes as the agent would. The
 * model is JSON, from tests/support/hosts.py.
 */
#include <math.h>
#include <stdlib.h>

#include "agent/base/json.h"
#include "agent/base/message.h"
#include "agent/base/text.h"
#include "agent/collect/attribution/group_namer.h"
#include "agent/collect/groups/id_counts.h"
#include "agent/model/labels.h"
#include "agent/wire/placement.h"
#include "agent/wire/saved_stream.h"
#include "collectors/ibs/unit.h"
#include "tests/unit/modelled_minutes.h"
#include "tests/unit/support.h"

#define LATENCY_SIGMA 0.4
/* As when a load meets a refresh. */
#define OUTLIER_SHARE 0.005
#define OUTLIER_FACTOR 8

struct host {
    const json_t *model;
    uint64_t seed;
    struct host_info info;
    struct sampler_info sampler;
    struct topology *topology;
    struct minutes *minutes;
    struct namer namer;
    struct id_counts *counts;
    struct rank_time time;
    unsigned tables, cpus;
};

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static bool is_set(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static double uniform(uint64_t *seed)
{
    return ((double)(random_next(seed) >> 11) + 0.5) / 0x1p53;
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));

    return radius * cos(2 * M_PI * uniform(seed));
}

/* With a mean of 1. */
static double lognormal(uint64_t *seed, double sigma)
{
    return exp(sigma * normal(seed) - sigma * sigma / 2);
}

static unsigned poisson(uint64_t *seed, double mean)
{
    unsigned count = 0;

    if (mean > 200)
        return (unsigned)lround(fmax(0, mean + sqrt(mean) * normal(seed)));
    while ((mean += log(uniform(seed))) > 0)
        count++;
    return count;
}

static uint16_t cycles_around(uint64_t *seed, double mean)
{
    double factor = (uniform(seed) < OUTLIER_SHARE ? OUTLIER_FACTOR : 1) /
                    (1 + OUTLIER_SHARE * (OUTLIER_FACTOR - 1));

    return (uint16_t)fmin(round(mean * factor * lognormal(seed, LATENCY_SIGMA)), UINT16_MAX);
}

static struct sample kind_of(const struct host *host, const json_t *stream)
{
    struct sample sample = {.period = MODELLED_PERIOD,
                            .cgroup_id = 1,
                            .pid = 4242,
                            .tid = (int32_t)number(stream, "thread"),
                            .cpu = (uint32_t)number(stream, "cpu") * host->cpus,
                            .op = is_set(stream, "store") ? OP_STORE : OP_LOAD,
                            .dtlb = number(stream, "walk") > 0 ? DTLB_MISS : DTLB_L1_HIT,
                            .page_size = is_set(stream, "huge") ? PAGE_2M : PAGE_4K,
                            .has_latency = number(stream, "latency") > 0,
                            .hitm = is_set(stream, "hitm")};

    while (strcmp(source_words.names[sample.source], json_text_at(stream, "source")) != 0)
        sample.source++;
    return sample;
}

static void take_stream(struct host *host, struct node_counts *nodes,
                        const struct group_name *group, const json_t *stream, unsigned count)
{
    struct sample sample = kind_of(host, stream);
    unsigned memory = (unsigned)number(stream, "memory"),
             functions = (unsigned)number(stream, "functions");
    double latency = number(stream, "latency"), walk = number(stream, "walk");
    char title[GROUP_TITLE_SIZE], symbol[64];
    uint64_t line = (uint64_t)number(stream, "line"), offset = (uint64_t)number(stream, "offset");
    struct ranked_samples ranked = {
        .names = {group->label, host->info.name, "server",
                  functions ? symbol : json_text_at(stream, "symbol"),
                  json_text_at(stream, "object"),
                  [KEY_SOURCE] = json_string_value(json_object_get(stream, "frames")),
                  [KEY_DATA] = json_text_at(stream, "data"),
                  json_text_at(stream, "mapping"), [KEY_TITLE] = group_name_title(group, title)},
        .sample = &sample};

    while (count--) {
        sample.latency_cycles = latency > 0 ? cycles_around(&host->seed, latency) : 0;
        sample.tlb_refill_cycles = walk > 0 && (host->sampler.measures & BIT(MEASURES_OP_DETAIL))
                                       ? cycles_around(&host->seed, walk)
                                       : 0;
        sample.physical_address =
            GIB * (1 + memory) +
            CACHE_LINE_BYTES * (line ? line : 4096 + random_below(&host->seed, 1 << 22)) + offset;
        if (functions)
            snprintf(symbol, sizeof(symbol), "function_%.0f",
                     floor(pow(functions + 1, uniform(&host->seed))));
        node_counts_count(nodes, host->topology, &sample, 1);
        id_counts_take(host->counts, &sample, 1);

        double weight = (double)MODELLED_PERIOD * sample.latency_cycles;

        ranked.part = (struct topk_part){
            (int16_t)(sample.cpu / host->cpus),
            (int16_t)(sample_is_from_memory(&sample) ? (int)memory : ID_UNKNOWN),
            sample.source,
            host->sampler.measures & BIT(MEASURES_HITM) ? sample.hitm : HITM_UNMEASURED,
            .samples = 1,
            MODELLED_PERIOD,
            weight,
            weight * weight};
        if (weight > 0 || sample.op == OP_STORE)
            minutes_add(host->minutes, host->time, &host->sampler, &ranked, host->tables);
    }
}

/* The ops that no stream describes hit L1 or touch no memory, and are counted in one go. */
static void take_group(struct host *host, struct summary *window, struct sampler_summary *sampler,
                       const json_t *model, double wander)
{
    struct group_name *classified = namer_name(&host->namer, json_text_at(model, "cgroup")),
                      draft = *classified;
    double samples = 60 * number(model, "ops") / MODELLED_PERIOD, rest = 1;
    const json_t *stream;
    size_t i, index;

    draft.pod_namespace = "prod";
    draft.pod_name = json_text_at(model, "pod");

    struct group_name *name = group_name_restore(&draft);

    json_array_foreach (json_object_get(model, "streams"), i, stream) {
        rest -= number(stream, "share") * wander;
        take_stream(host, sampler->nodes, name, stream,
                    poisson(&host->seed, samples * number(stream, "share") * wander));
    }

    struct group_counts counts =
        host->counts->count ? host->counts->rows[0] : (struct group_counts){0};
    count_t others = poisson(&host->seed, samples * rest);
    count_t *row = node_counts_edit_row(
        sampler->nodes,
        (uint16_t)(1 + number(json_array_get(json_object_get(model, "streams"), 0), "cpu")));

    id_counts_clear(host->counts);
    counts.cells[GROUP_SAMPLES] += others;
    counts.cells[GROUP_EVENTS] += others * MODELLED_PERIOD;
    counts.cells[GROUP_TLB_LOOKUPS] += others / 3 * MODELLED_PERIOD;
    row[CELL_SAMPLES] += others;
    row[CELL_EVENTS + MODE_USER] += others * MODELLED_PERIOD;
    row[CELL_DTLB + DTLB_L1_HIT] += others / 3 * MODELLED_PERIOD;
    summary_add_group(window, name, &index);
    sampler_summary_add_group(sampler, index, &counts);
    group_name_unref(name);
    group_name_unref(classified);
}

static struct placement *facts_of(const json_t *epoch, int64_t wall_ns)
{
    const char *hex = json_text_at(epoch, "facts");
    struct placement *facts = NULL;
    struct buffer bytes = {0};
    struct arena arena = {0};

    for (; *hex; hex += 2)
        buffer_add(&bytes, &(char){(char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16)}, 1);
    if (bytes.size) {
        Ibs__V1__Placement *message =
            message_unpack(&arena, &ibs__v1__placement__descriptor, bytes.bytes, bytes.size);

        message->read_unix_nano = wall_ns;
        placement_decode(&facts, message);
    }
    arena_free(&arena);
    buffer_free(&bytes);
    return facts;
}

static void write_minute(struct host *host, const json_t *epoch, int64_t start_ns)
{
    struct summary window = {host->info,    topology_ref(host->topology),
                             start_ns,      start_ns + NS_PER_MINUTE,
                             NS_PER_MINUTE, .placement = facts_of(epoch, start_ns)};
    double wander = lognormal(&host->seed, number(host->model, "wander"));
    struct sampler_summary *sampler;
    struct buffer frames = {0};
    const json_t *group;
    size_t i;

    host->time = (struct rank_time){start_ns + NS_PER_SECOND, 0};
    summary_add_sampler(&window, &host->sampler, &sampler);
    json_array_foreach (json_object_get(epoch, "groups"), i, group)
        take_group(host, &window, sampler, group, wander);
    sampler_summary_add_span(sampler, window.start_wall_ns, window.end_wall_ns);
    sampler_summary_add_window(sampler, sampler->nodes, &(struct sampler_cpus){0}, NS_PER_MINUTE);
    minutes_add_window(host->minutes, host->time, &window);
    summary_free(&window);
    minutes_seal(host->minutes);
    minutes_forget(host->minutes, minutes_copy_oldest(host->minutes, &frames));
    fwrite(frames.bytes, 1, frames.size, stdout);
    buffer_free(&frames);
}

static struct topology *topology_of(const json_t *model, unsigned cpus)
{
    unsigned nodes = (unsigned)number(model, "nodes"),
             in_socket = (unsigned)number(model, "nodes_in_socket");
    struct topology *topology = test_topology(NULL, nodes + is_set(model, "has_slow_node"), cpus);

    free(topology->distances);
    topology->distances = calloc(topology->node_count, topology->node_count);
    topology->socket_count = nodes / in_socket;
    for (unsigned from = 0; from + 1 < topology->node_count; from++) {
        struct node *node = &topology->nodes[from + 1];

        *node = (struct node){node->id,
                              from < nodes ? (int32_t)(from / in_socket) : ID_UNKNOWN,
                              from < nodes ? cpus : 0,
                              false,
                              true,
                              true,
                              (uint64_t)number(model, "node_bytes"),
                              0};
        for (unsigned to = 0; to + 1 < topology->node_count; to++)
            topology->distances[(from + 1) * topology->node_count + to + 1] =
                from == to                           ? 10
                : from / in_socket == to / in_socket ? 12
                                                     : 32;
    }
    return topology;
}

static void start_host(struct host *host, const struct cgroups_config *config)
{
    const json_t *model = host->model;

    host->seed = (uint64_t)number(model, "seed") * HASH_MULTIPLIER + 1;
    host->cpus = (unsigned)number(model, "cpus");
    host->info = (struct host_info){
        .is_known = true, .cpu = {VENDOR_AMD, 0x19, number(model, "zen") < 4 ? 0x01 : 0x11}};
    snprintf(host->info.name, sizeof(host->info.name), "%s", json_text_at(model, "name"));

    const struct ibs_quirks quirks = ibs_quirks_of(&host->info.cpu);

    host->sampler =
        ibs_sampler_info(&(struct ibs_settings){.unit = IBS_OP,
                                                .period = MODELLED_PERIOD,
                                                .count_cycles = is_set(model, "counts_cycles")},
                         &quirks, quirks.usual_caps);
    host->sampler.measures |= BIT(MEASURES_CGROUPS);
    if (!is_set(model, "raw"))
        host->sampler.measures &= ~BIT(MEASURES_OP_DETAIL);
    host->topology = topology_of(model, host->cpus);
    host->counts = calloc(1, sizeof(*host->counts));
    host->minutes = minutes_new(&host->info, 2048, is_set(model, "detail"));
    namer_init(&host->namer, config, NULL);
}

int main(void)
{
    static const struct cgroups_config config = {.enabled = true};
    json_t *model = json_loadf(stdin, 0, NULL), *epoch;
    struct host host = {.model = model};
    int64_t start_ns = (int64_t)number(model, "start") * NS_PER_SECOND;
    uint8_t header[SAVED_HEADER_SIZE];
    size_t i;

    text_init();
    start_host(&host, &config);
    saved_stream_header(header, SAVED_VERSION_SUMMARIES);
    fwrite(header, 1, sizeof(header), stdout);
    json_array_foreach (json_object_get(model, "epochs"), i, epoch) {
        host.tables = is_set(model, "detail") && !is_set(epoch, "is_quick")
                          ? BIT(RANK_GROUPS) | BIT(RANK_PROCESSES) | BIT(RANK_SYMBOLS) |
                                BIT(RANK_DATA) | BIT(RANK_CACHE_LINES) | BIT(RANK_ACCESSES)
                          : BIT(RANK_GROUPS);
        for (int minute = 0; minute < (int)number(epoch, "minutes");
             minute++, start_ns += NS_PER_MINUTE)
            write_minute(&host, epoch, start_ns);
    }
    namer_free(&host.namer);
    minutes_free(host.minutes);
    topology_unref(host.topology);
    free(host.counts);
    json_decref(model);
    return EXIT_SUCCESS;
}
