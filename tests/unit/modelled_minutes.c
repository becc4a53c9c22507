#include "tests/unit/modelled_minutes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/support.h"

#define PROGRAMS 20
#define FUNCTIONS 2000

static const struct sampler_info info = {"ibs_op", MODELLED_PERIOD,
                                         BIT(MEASURES_SAMPLES) | BIT(MEASURES_MEMORY) |
                                             BIT(MEASURES_LATENCY) | BIT(MEASURES_HITM) |
                                             BIT(MEASURES_CGROUPS),
                                         .sources = BIT(SOURCE_COUNT) - 1};

static uint64_t scrambled(uint64_t seed)
{
    seed++;
    random_next(&seed);
    return random_next(&seed);
}

void modelled_host_start(struct modelled_host *host)
{
    host->info = (struct host_info){true, .cpu = {VENDOR_AMD, 0x19, 0x11}};
    snprintf(host->info.name, sizeof(host->info.name), "%s", host->name ? host->name : "db-7");
    host->topology = test_topology(NULL, host->nodes, 1);
    host->groups = calloc(host->pods, sizeof(struct group_name *));
    host->minutes = minutes_new(&host->info, 2048, host->has_detail);
    for (unsigned pod = 0; pod < host->pods; pod++) {
        char uid[40], label[160], name[16];

        snprintf(uid, sizeof(uid), "%016llx%016llx", (unsigned long long)scrambled(pod),
                 (unsigned long long)scrambled(pod + 9999));
        snprintf(label, sizeof(label),
                 "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod%s.slice", uid);
        snprintf(name, sizeof(name), "db-%u", pod);
        host->groups[pod] =
            group_name_new(&(struct group_name){.type = GROUP_POD, label, uid, name, "prod"});
    }
}

/* Below `limit`, and k about as often as 1/(k + 1). */
static unsigned skewed(uint64_t *seed, unsigned limit)
{
    return (unsigned)pow(limit + 1, (double)random_below(seed, 1 << 20) / (1 << 20)) - 1;
}

static struct sample random_load(struct modelled_host *host, unsigned pod, unsigned *mem_node)
{
    static const uint8_t sources[] = {
        SOURCE_L2, SOURCE_L2,          SOURCE_L2,         SOURCE_L2,         SOURCE_L3,
        SOURCE_L3, SOURCE_MISS_BUFFER, SOURCE_NEAR_CACHE, SOURCE_LOCAL_DRAM, SOURCE_LOCAL_DRAM};
    uint64_t *seed = &host->seed;
    unsigned cpu = pod % 2 ? random_below(seed, host->nodes) : pod / 2 % host->nodes;
    uint8_t source = sources[random_below(seed, ARRAY_LENGTH(sources))];
    unsigned least = source == SOURCE_L2 ? 10 : source == SOURCE_L3 ? 40 : 250;

    *mem_node = random_below(seed, pod % 2 ? 2 : 10) ? cpu : random_below(seed, host->nodes);
    return (struct sample){
        .period = MODELLED_PERIOD,
        .cpu = cpu,
        .pid = (int32_t)(1000 + 4 * pod + skewed(seed, 4)),
        .physical_address = GIB * (1 + *mem_node) + 8 * (UINT64_C(4096) * pod + skewed(seed, 4096)),
        .op = OP_LOAD,
        .source = source == SOURCE_LOCAL_DRAM && *mem_node != cpu ? SOURCE_REMOTE_DRAM : source,
        .hitm = source == SOURCE_NEAR_CACHE && !random_below(seed, 3),
        .has_latency = true,
        .latency_cycles = least + random_below(seed, 2 * (uint64_t)least)};
}

static void rank(struct modelled_host *host, struct rank_time time, unsigned pod,
                 const struct sample *sample, unsigned mem_node)
{
    unsigned program = pod % PROGRAMS, function = skewed(&host->seed, FUNCTIONS),
             line = skewed(&host->seed, 6);
    unsigned long long noise = scrambled(program * FUNCTIONS + function);
    char title[GROUP_TITLE_SIZE], process[16], symbol[64], object[32], build_id[48], source[96],
        data[32];

    snprintf(process, sizeof(process), "server-%u", program);
    snprintf(symbol, sizeof(symbol),
             function < 3 ? "hot_function_%u" : "storage::Table%u::scan_%llx", function,
             noise >> 24);
    snprintf(object, sizeof(object), "/usr/bin/server-%u", program);
    snprintf(build_id, sizeof(build_id), "%016llx%016llx", (unsigned long long)scrambled(program),
             (unsigned long long)scrambled(program + 99));
    snprintf(source, sizeof(source), "\t/src/storage/table_%u.cc\t%llu\n", function / 10,
             noise % 2000 + line);
    snprintf(data, sizeof(data), function % 4 ? "[heap]" : "tables.field_%u", function % 64);
    minutes_add(
        host->minutes, time, &info,
        &(struct ranked_samples){{(int16_t)sample->cpu,
                                  (int16_t)(sample_is_from_memory(sample) ? (int)mem_node : -1),
                                  sample->source, sample->hitm, .samples = 1, MODELLED_PERIOD,
                                  (double)MODELLED_PERIOD * sample->latency_cycles,
                                  pow((double)MODELLED_PERIOD * sample->latency_cycles, 2)},
                                 {[KEY_GROUP] = host->groups[pod]->label,
                                  [KEY_HOST] = host->info.name,
                                  process,
                                  symbol,
                                  object,
                                  build_id,
                                  source,
                                  [KEY_DATA] = data,
                                  function % 4 ? data : object,
                                  [KEY_TITLE] = group_name_title(host->groups[pod], title)},
                                 sample,
                                 .code_offset = 0x1000 + noise % 0x1000000 + line},
        host->has_detail ? RANK_ALL_TABLES & ~RANK_STACK_TABLES : BIT(RANK_GROUPS));
}

/* It has its own seed, so that the samples are the same with and without it. */
static struct placement *facts_of(const struct modelled_host *host, int64_t wall_ns)
{
    struct placement *facts = placement_new(wall_ns);
    struct resident *resident = calloc(host->nodes, sizeof(*resident));
    uint64_t seed = (uint64_t)wall_ns | 1;

    for (unsigned pod = 0; pod < host->pods && pod < 2 * PLACEMENT_COSTLIEST_GROUPS; pod++) {
        for (unsigned node = 0; node < host->nodes; node++)
            resident[node] = (struct resident){(int32_t)node, random_below(&seed, 8 * GIB), 0,
                                               random_below(&seed, GIB / 8)};
        placement_add_group(facts, host->groups[pod]->label,
                            &(struct group_placement){wall_ns,
                                                      (double)random_below(&seed, 4000) / 997,
                                                      BIT(host->nodes) - 1, BIT(host->nodes) - 1,
                                                      host->nodes, .resident_count = host->nodes},
                            resident);
    }
    free(resident);
    return facts;
}

double modelled_host_minute(struct modelled_host *host, int64_t start_wall_ns,
                            struct buffer *frames)
{
    const struct rank_time time = {start_wall_ns + NS_PER_SECOND, 0};
    struct summary window = {host->info,    topology_ref(host->topology),
                             start_wall_ns, start_wall_ns + NS_PER_MINUTE,
                             NS_PER_MINUTE, .placement = facts_of(host, start_wall_ns)};
    struct sampler_summary *sampler;
    double cycles = 0;

    summary_add_sampler(&window, &info, &sampler);
    for (unsigned pod = 0; pod < host->pods; pod++)
        summary_append_group(&window, host->groups[pod]);
    for (unsigned i = 0; i < host->loads; i++) {
        unsigned pod = i < host->pods ? i
                       : i % 2        ? skewed(&host->seed, host->pods)
                                      : random_below(&host->seed, host->pods);
        unsigned mem_node;
        struct sample sample = random_load(host, pod, &mem_node);
        struct group_counts counts = {{1, MODELLED_PERIOD, sample.hitm * sample.period}};

        counts.cells[GROUP_LOADS + served_by_of(sample.source)] = MODELLED_PERIOD;
        counts.cells[GROUP_CYCLES + served_by_of(sample.source)] =
            (count_t)MODELLED_PERIOD * sample.latency_cycles;
        counts.cells[GROUP_TLB_LOOKUPS] = (count_t)MODELLED_PERIOD * (4 + i % 9);
        if (i % 11 == 0) {
            counts.cells[GROUP_TLB_MISSES] = counts.cells[GROUP_SMALL_WALKS] = MODELLED_PERIOD;
            counts.cells[GROUP_SMALL_WALK_CYCLES] =
                (count_t)MODELLED_PERIOD * (sample.latency_cycles % 150);
        }
        counts.cells[GROUP_TLB_REFILL_CYCLES] =
            counts.cells[GROUP_SMALL_WALK_CYCLES] + (count_t)MODELLED_PERIOD * (i % 8);
        sampler_summary_add_group(sampler, pod, &counts);
        node_counts_count(sampler->nodes, host->topology, &sample, 1);
        rank(host, time, pod, &sample, mem_node);
        cycles += (double)MODELLED_PERIOD * sample.latency_cycles;
    }
    sampler_summary_add_span(sampler, window.start_wall_ns, window.end_wall_ns);
    sampler_summary_add_window(sampler, sampler->nodes, &(struct sampler_cpus){1, 1},
                               NS_PER_MINUTE);
    minutes_add_window(host->minutes, time, &window);
    summary_free(&window);
    minutes_seal(host->minutes);
    frames->size = 0;
    minutes_forget(host->minutes, minutes_copy_oldest(host->minutes, frames));
    return cycles;
}

void modelled_host_stop(struct modelled_host *host)
{
    for (unsigned pod = 0; pod < host->pods; pod++)
        group_name_unref(host->groups[pod]);
    free(host->groups);
    minutes_free(host->minutes);
    topology_unref(host->topology);
}
