#include "collectors/perf/pmu_counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"
#include "collectors/perf/access.h"
#include "collectors/perf/open.h"
#include "collectors/perf/pmu.h"

/* The kernel gives each group a turn of some milliseconds. */
#define STARVED_AFTER_NS (500 * NS_PER_MS)
/* Before mid-2025, the kernel lets AMD's memory controller counters stick at 2^48. */
#define REOPEN_UNCORE_AT (UINT64_C(1) << 46)
/* Even a chain of DRAM misses retires more than a million instructions a second. */
#define MOST_BUSY_NS_PER_EVENT 1000

struct counter_reader {
    struct cpu_reader base;
    struct pmu_counters *counters;
    struct counter_set set;
    int32_t node, socket;
    int64_t checked_at_ns;
    uint64_t busy_ns; /* of its CPU, as last seen; 0 if never */
    bool is_spent;    /* its last reading has been taken */
    bool may_rest;    /* each of its events ran in the last whole reading */
};

static struct place_sum *sum_at(struct counted *counted, int32_t place)
{
    for (size_t i = 0; i < counted->sum_count; i++)
        if (counted->sums[i].place == place)
            return &counted->sums[i];

    struct place_sum *sum = ARRAY_APPEND(counted->sums, counted->sum_count);

    if (sum)
        sum->place = place;
    return sum;
}

static struct place_sum *sum_of(const struct counter_reader *reader, struct counted *counted)
{
    return sum_at(counted, counted->key.type->scope == SCOPE_NODE ? reader->node : reader->socket);
}

static void add_count(const struct counter_reader *reader, struct counted *counted,
                      struct count count, bool is_missing)
{
    struct place_sum *sum = sum_of(reader, counted);

    if (!sum) {
        counted->lacks_cpu = true;
        return;
    }
    counted->unjudged_events += count.events;
    count.events = count.events * counted->multiplier / counted->divisor;
    count_add(&sum->count, &count);
    sum->lacks_part |= is_missing;
}

static bool is_grouped(const struct counter_set *set, size_t index)
{
    for (size_t i = 0; i < set->count; i++)
        if (i != index && set->counters[i].fd >= 0 &&
            set->counters[i].leader == set->counters[index].leader)
            return true;
    return false;
}

/* Returns the shortest time for which an event was enabled. */
static uint64_t take_reading(struct counter_reader *reader)
{
    struct pmu_counters *counters = reader->counters;
    uint64_t shortest_ns = UINT64_MAX;

    counter_set_read(&reader->set);
    for (size_t i = 0; i < reader->set.count; i++) {
        const struct counter *counter = &reader->set.counters[i];
        bool is_starved =
            !counter->latest.running_ns && counter->latest.enabled_ns >= STARVED_AFTER_NS;

        add_count(reader, counters->counted[i], counter->latest,
                  is_starved || (counter->read.enabled_ns && !counter->read.running_ns));
        if (counter->fd >= 0 && shortest_ns > counter->latest.enabled_ns)
            shortest_ns = counter->latest.enabled_ns;
        counters->counted[i]->is_starved |= is_starved;
        /* Others may hold so many counters that only single events fit. */
        if (is_starved && is_grouped(&reader->set, i))
            counters->ungrouped = reader->is_spent = true;
        reader->is_spent |= counters->is_uncore && counter->read.events >= REOPEN_UNCORE_AT;
    }
    return shortest_ns;
}

static void note_busy_time(struct counter_reader *reader)
{
    uint64_t busy_ns;

    if (!reader->counters->busy ||
        !cpu_busy_get(reader->counters->busy, reader->base.cpu, &busy_ns))
        return;
    if (reader->busy_ns && busy_ns > reader->busy_ns)
        reader->counters->unjudged_busy_ns += busy_ns - reader->busy_ns;
    reader->busy_ns = busy_ns;
}

/* Hotplug stops an event's clock for good. One that has fallen behind gets a second look. */
static bool check(struct cpu_reader *base, int64_t now_ns, struct coverage *coverage)
{
    struct counter_reader *reader = (struct counter_reader *)base;
    int64_t elapsed_ns = now_ns - reader->checked_at_ns;

    (void)coverage;
    reader->checked_at_ns = now_ns;
    note_busy_time(reader);
    if (reader->is_spent)
        return false;

    uint64_t enabled_ns = take_reading(reader);

    /* The memory controllers work even while the CPU that reads them is idle. */
    reader->may_rest = !reader->counters->is_uncore;
    for (size_t i = 0; i < reader->set.count; i++)
        reader->may_rest &=
            reader->set.counters[i].fd < 0 || reader->set.counters[i].latest.running_ns;
    if (perf_clock_is_behind(enabled_ns, elapsed_ns) && !reader->is_spent && !take_reading(reader))
        reader->is_spent = true;
    return !reader->is_spent;
}

static bool rest(struct cpu_reader *base, int64_t now_ns, struct coverage *coverage)
{
    struct counter_reader *reader = (struct counter_reader *)base;

    (void)now_ns, (void)coverage;
    for (size_t i = 0; reader->may_rest && i < reader->set.count; i++) {
        struct place_sum *sum = sum_of(reader, reader->counters->counted[i]);

        if (sum)
            sum->has_resting_cpu = true;
    }
    return reader->may_rest;
}

static void stop(struct cpu_reader *base)
{
    (void)base;
}

static void close_reader(struct cpu_reader *base)
{
    struct counter_reader *reader = (struct counter_reader *)base;

    counter_set_close(&reader->set);
    free(reader);
}

static int32_t socket_of(const struct pmu_counters *counters, uint32_t cpu)
{
    int64_t socket = ID_UNKNOWN;

    file_read_number(&socket, 10, "%s/devices/system/cpu/cpu%u/topology/physical_package_id",
                     counters->platform->roots.sysfs, cpu);
    return socket < 0 ? ID_UNKNOWN : (int32_t)socket;
}

static void place_reader(struct counter_reader *reader)
{
    const struct pmu_counters *counters = reader->counters;
    const struct topology *topology = counters->topology;

    reader->socket = counters->is_uncore ? socket_of(counters, reader->base.cpu) : ID_UNKNOWN;
    reader->node = counters->spans_nodes
                       ? ID_UNKNOWN
                       : topology->nodes[topology_cpu_node(topology, reader->base.cpu)].id;
}

/* Returns 0 if any event is open. */
static int note_refusals(const struct counter_reader *reader)
{
    int err = reader->set.counters[0].fd;

    for (size_t i = 0; i < reader->set.count; i++) {
        struct counted *counted = reader->counters->counted[i];
        int fd = reader->set.counters[i].fd;

        if (fd < 0)
            counted->refusal = perf_explain_open(reader->counters->platform, counted->key.name,
                                                 reader->base.cpu, -fd);
        else
            err = 0;
    }
    return err;
}

static struct cpu_reader *open_reader(const struct backend *backend, uint32_t cpu, int64_t now_ns,
                                      struct health *why)
{
    static const struct cpu_reader_ops ops = {
        .check = check, .stop = stop, .close = close_reader, .rest = rest};
    struct pmu_counters *counters = (struct pmu_counters *)backend;
    struct counter_target target = {.cpu = cpu,
                                    .ungrouped = counters->ungrouped || counters->is_uncore};
    struct counter_reader *reader = calloc(1, sizeof(*reader));
    int err = -ENOMEM;

    if (reader) {
        *reader =
            (struct counter_reader){{.ops = &ops, .info = &backend->info, .fd = -1, .cpu = cpu},
                                    counters,
                                    .checked_at_ns = now_ns};
        err = counter_set_open(&reader->set, counters->requests, counters->count, &target,
                               counters->platform);
    }
    if (!err)
        err = note_refusals(reader);
    if (!err) {
        place_reader(reader);
        take_reading(reader); /* so that its series exist from the start */
        return &reader->base;
    }
    if (reader)
        close_reader(&reader->base);
    *why = perf_explain_open(counters->platform, backend->info.name, cpu, -err);
    return NULL;
}

static int adopt(void *context, struct cpu_reader *reader)
{
    (void)context, (void)reader;
    return 0;
}

static void cover(void *context, struct cpu_reader *reader, const struct coverage *coverage)
{
    (void)context, (void)reader, (void)coverage;
}

static void release(void *context, struct cpu_reader *reader)
{
    (void)context, (void)reader;
}

struct pmu_counters *pmu_counters_new(const struct perf_request *request,
                                      const struct platform *platform)
{
    const char *pmu = request->pmu;
    static const struct reader_owner no_owner = {adopt, cover, release, NULL};
    struct pmu_counters *counters = calloc(1, sizeof(*counters));

    if (!counters)
        return NULL;
    counters->backend =
        (struct backend){.name = "perf", .obstacle = HEALTH_OK, .open = open_reader};
    snprintf(counters->backend.info.name, SAMPLER_NAME_SIZE, "%s", *pmu ? pmu : "counters");
    counters->platform = platform;
    counters->is_uncore = pmu_is_uncore(platform->roots.sysfs, pmu);
    counters->is_on_core = pmu_counts_on_core(platform->roots.sysfs, request);
    sampler_init(&counters->sampler, &counters->backend, &no_owner);
    return counters;
}

/* Software events have a reader of their own, which stays open while the hardware is lent. */
bool pmu_counters_suits(const struct pmu_counters *counters, const struct perf_request *request)
{
    const char *sysfs = counters->platform->roots.sysfs;

    /* Each uncore PMU has CPUs of its own. */
    if (counters->is_uncore || pmu_is_uncore(sysfs, request->pmu))
        return strcmp(counters->requests[0].pmu, request->pmu) == 0;
    return counters_share_reads(&counters->requests[0], request) &&
           counters->is_on_core == pmu_counts_on_core(sysfs, request);
}

bool pmu_counters_add(struct pmu_counters *counters, const struct perf_request *request,
                      struct counted *counted)
{
    size_t count = counters->count;

    if (!ARRAY_APPEND(counters->counted, count) ||
        !ARRAY_APPEND(counters->requests, counters->count))
        return false;
    counters->requests[count - 1] = *request;
    counters->counted[count - 1] = counted;
    return true;
}

/* From Zen 2 they count for a whole package, yet after hotplug may list two of its CPUs. */
static bool is_one_for_each_socket(const struct pmu_counters *counters)
{
    const char *pmu = counters->requests[0].pmu;

    return cpu_model_zen(&counters->platform->cpu) >= 2 &&
           (strcmp(pmu, "amd_df") == 0 || strncmp(pmu, "amd_umc", strlen("amd_umc")) == 0);
}

void pmu_counters_follow_cpus(struct pmu_counters *counters, const struct topology *topology)
{
    char *list = pmu_read_cpus(counters->platform->roots.sysfs, counters->requests[0].pmu);
    struct cpuset listed = {0}, sockets = {0}, nodes = {0};

    if (!list)
        return;
    cpuset_add_list(&listed, list);
    free(list);
    counters->cpus = (struct cpuset){0};
    counters->has_cpus = true;
    cpuset_foreach (cpu, &listed) {
        int32_t socket = is_one_for_each_socket(counters) ? socket_of(counters, cpu) : ID_UNKNOWN;

        if (socket != ID_UNKNOWN && cpuset_has(&sockets, (uint32_t)socket))
            continue;
        if (socket != ID_UNKNOWN)
            cpuset_add(&sockets, (uint32_t)socket);
        cpuset_add(&counters->cpus, cpu);
        cpuset_add(&nodes, topology_cpu_node(topology, cpu));
    }
    for (uint16_t node = 1; counters->is_uncore && node < topology->node_count; node++)
        counters->spans_nodes |= topology->nodes[node].cpu_count && !cpuset_has(&nodes, node);
}

static void note_missing_cpus(const struct pmu_counters *counters)
{
    for (size_t i = 0;
         counters->sampler.cpus.attached < counters->sampler.cpus.wanted && i < counters->count;
         i++)
        counters->counted[i]->lacks_cpu = true;
}

/* Reading or rotating an uncore event interrupts its CPU, and only the kernel chooses that CPU. */
static void spare_isolated_cpus(struct pmu_counters *counters, struct cpuset *wanted,
                                const struct sweep *sweep)
{
    struct cpuset spared = counters->topology->isolated;

    cpuset_subtract(&spared, sweep->wanted);
    cpuset_intersect(&spared, wanted);
    cpuset_subtract(wanted, &spared);
    counters->isolated_count = cpuset_count(&spared);
    cpuset_foreach (cpu, &spared) {
        const struct counter_reader absent = {.socket = socket_of(counters, cpu)};

        for (size_t i = 0; i < counters->count; i++)
            if (counters->counted[i]->key.type->scope == SCOPE_SOCKET)
                add_count(&absent, counters->counted[i], (struct count){0}, true);
    }
}

static bool counts_all_work(const struct perf_request *request)
{
    uint32_t event = (uint32_t)request->config;

    return request->type == PERF_TYPE_HARDWARE && !request->flags &&
           (event == PERF_COUNT_HW_CPU_CYCLES || event == PERF_COUNT_HW_INSTRUCTIONS);
}

/* Some hypervisors offer counters that open and run, and count next to nothing. */
static void judge_plausibility(struct pmu_counters *counters)
{
    bool is_implausible = false;

    for (size_t i = 0; i < counters->count; i++)
        is_implausible |= counts_all_work(&counters->requests[i]) &&
                          counters->counted[i]->refusal.state == HEALTH_RUNNING &&
                          !counters->counted[i]->is_starved &&
                          counters->counted[i]->unjudged_events <
                              counters->unjudged_busy_ns / MOST_BUSY_NS_PER_EVENT;
    for (size_t i = 0; i < counters->count; i++) {
        counters->counted[i]->is_implausible = is_implausible;
        counters->counted[i]->unjudged_events = 0;
    }
    counters->unjudged_busy_ns = 0;
}

void pmu_counters_sweep(struct pmu_counters *counters, const struct sweep *sweep,
                        const struct topology *topology, const struct health *pause)
{
    /* The kernel sends any other CPU's uncore event to one of these, and so would count it twice.
     */
    struct cpuset wanted = counters->is_uncore ? topology->online : *sweep->wanted;
    struct sweep narrowed = {sweep->now_ns, &wanted,        sweep->online_count,
                             NULL,          sweep->resting, sweep->died};

    counters->topology = topology;
    counters->busy =
        counters->is_on_core && counters->platform->cpu.is_virtual ? sweep->busy : NULL;
    if (counters->has_cpus || counters->is_uncore)
        cpuset_intersect(&wanted, &counters->cpus);
    if (counters->is_uncore)
        spare_isolated_cpus(counters, &wanted, sweep);
    if (!pause) {
        /* A reader that opens now has missed the time that the others report. */
        if (counters->sampler.health.state != HEALTH_PAUSED)
            note_missing_cpus(counters);
        sampler_sweep(&counters->sampler, &narrowed);
        note_missing_cpus(counters);
    } else if (sampler_can_lend(&counters->sampler)) {
        note_missing_cpus(counters);
        sampler_pause(&counters->sampler, &narrowed, pause);
        counters->ungrouped = false;
    }
    if (counters->unjudged_busy_ns >= NS_PER_SECOND)
        judge_plausibility(counters);
    counters->busy = NULL;
}

void pmu_counters_free(struct pmu_counters *counters)
{
    free(counters->requests);
    free(counters->counted);
    free(counters);
}
