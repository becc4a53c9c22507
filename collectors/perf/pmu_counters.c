#include "collectors/perf/pmu_counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/perf/access.h"
#include "collectors/perf/pmu.h"

/* The kernel gives each group a turn of some milliseconds. */
#define STARVED_AFTER_NS (500 * NS_PER_MS)
/* Before mid-2025, the kernel lets AMD's memory controller counters stick at 2^48. */
#define REOPEN_UNCORE_AT (UINT64_C(1) << 46)
/* Even a chain of DRAM misses retires more than a million instructions a second. */
#define MOST_BUSY_NS_PER_EVENT 1000

struct bank_tap {
    struct tap base;
    struct bank *bank;
    struct counter_set set;
    int32_t node, socket;
    int64_t checked_at_ns;
    uint64_t busy_ns; /* of its CPU, as last seen; 0 if never */
    bool is_spent;    /* its last reading has been taken */
};

static struct place_sum *sum_at(struct counted *counted, int32_t place)
{
    for (size_t i = 0; i < counted->sum_count; i++)
        if (counted->sums[i].place == place)
            return &counted->sums[i];

    struct place_sum *sums = reallocarray(counted->sums, counted->sum_count + 1, sizeof(*sums));

    if (!sums)
        return NULL;
    counted->sums = sums;
    sums[counted->sum_count] = (struct place_sum){.place = place};
    return &sums[counted->sum_count++];
}

static void add_count(const struct bank_tap *tap, struct counted *counted, struct count count,
                      bool is_missing)
{
    struct place_sum *sum =
        sum_at(counted, counted->key.kind == METER_EVENT ? tap->node : tap->socket);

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
static uint64_t take_reading(struct bank_tap *tap)
{
    struct bank *bank = tap->bank;
    uint64_t shortest_ns = UINT64_MAX;

    counter_set_read(&tap->set);
    for (size_t i = 0; i < tap->set.count; i++) {
        const struct counter *counter = &tap->set.counters[i];
        bool is_starved =
            !counter->latest.running_ns && counter->latest.enabled_ns >= STARVED_AFTER_NS;

        add_count(tap, bank->counted[i], counter->latest,
                  is_starved || (counter->read.enabled_ns && !counter->read.running_ns));
        if (counter->fd >= 0 && shortest_ns > counter->latest.enabled_ns)
            shortest_ns = counter->latest.enabled_ns;
        bank->counted[i]->is_starved |= is_starved;
        /* Others may hold so many counters that only single events fit. */
        if (is_starved && is_grouped(&tap->set, i))
            bank->ungrouped = tap->is_spent = true;
        tap->is_spent |= bank->is_uncore && counter->read.events >= REOPEN_UNCORE_AT;
    }
    return shortest_ns;
}

static void note_busy_time(struct bank_tap *tap)
{
    uint64_t busy_ns;

    if (!tap->bank->busy || !cpu_busy_get(tap->bank->busy, tap->base.cpu, &busy_ns))
        return;
    if (tap->busy_ns && busy_ns > tap->busy_ns)
        tap->bank->unjudged_busy_ns += busy_ns - tap->busy_ns;
    tap->busy_ns = busy_ns;
}

/* Hotplug stops an event's clock for good. One that has fallen behind gets a second look. */
static bool check(struct tap *base, int64_t now_ns, struct coverage *coverage)
{
    struct bank_tap *tap = (struct bank_tap *)base;
    uint64_t elapsed_ns = (uint64_t)(now_ns - tap->checked_at_ns);

    (void)coverage;
    tap->checked_at_ns = now_ns;
    note_busy_time(tap);
    if (!tap->is_spent && take_reading(tap) <= elapsed_ns / 10 * 9 && !tap->is_spent &&
        !take_reading(tap))
        tap->is_spent = true;
    return !tap->is_spent;
}

static void stop(struct tap *base)
{
    (void)base;
}

static void close_tap(struct tap *base)
{
    struct bank_tap *tap = (struct bank_tap *)base;

    counter_set_close(&tap->set);
    free(tap);
}

static int32_t socket_of(const struct bank *bank, uint32_t cpu)
{
    int64_t socket = ID_UNKNOWN;

    file_read_number(&socket, 10, "%s/devices/system/cpu/cpu%u/topology/physical_package_id",
                     bank->platform->roots.sysfs, cpu);
    return socket < 0 ? ID_UNKNOWN : (int32_t)socket;
}

static void place_tap(struct bank_tap *tap)
{
    const struct bank *bank = tap->bank;
    const struct topology *topology = bank->topology;

    tap->socket = bank->is_uncore ? socket_of(bank, tap->base.cpu) : ID_UNKNOWN;
    tap->node = bank->spans_nodes ? ID_UNKNOWN
                                  : topology->nodes[topology_cpu_node(topology, tap->base.cpu)].id;
}

/* Returns 0 if any event is open. */
static int note_refusals(const struct bank_tap *tap)
{
    int err = tap->set.counters[0].fd;

    for (size_t i = 0; i < tap->set.count; i++) {
        struct counted *counted = tap->bank->counted[i];
        int fd = tap->set.counters[i].fd;

        if (fd < 0)
            counted->refusal =
                perf_explain_open(tap->bank->platform, counted->key.name, tap->base.cpu, -fd);
        else
            err = 0;
    }
    return err;
}

static struct tap *open_tap(const struct source *source, uint32_t cpu, int64_t now_ns,
                            struct health *why)
{
    static const struct tap_ops ops = {.check = check, .stop = stop, .close = close_tap};
    struct bank *bank = (struct bank *)source;
    struct counter_target target = {.cpu = cpu, .ungrouped = bank->ungrouped || bank->is_uncore};
    struct bank_tap *tap = calloc(1, sizeof(*tap));
    int err = -ENOMEM;

    if (tap) {
        *tap = (struct bank_tap){{.ops = &ops, .info = &source->info, .fd = -1, .cpu = cpu},
                                 bank,
                                 .checked_at_ns = now_ns};
        err = counter_set_open(&tap->set, bank->requests, bank->count, &target, bank->platform);
    }
    if (!err)
        err = note_refusals(tap);
    if (!err) {
        place_tap(tap);
        take_reading(tap); /* so that its series exist from the start */
        return &tap->base;
    }
    if (tap)
        close_tap(&tap->base);
    *why = perf_explain_open(bank->platform, source->info.name, cpu, -err);
    return NULL;
}

static int adopt(void *context, struct tap *tap)
{
    (void)context, (void)tap;
    return 0;
}

static void cover(void *context, struct tap *tap, const struct coverage *coverage)
{
    (void)context, (void)tap, (void)coverage;
}

static void release(void *context, struct tap *tap)
{
    (void)context, (void)tap;
}

struct bank *bank_new(const struct perf_request *request, const struct platform *platform)
{
    const char *pmu = request->pmu;
    static const struct tap_host no_host = {adopt, cover, release, NULL};
    struct bank *bank = calloc(1, sizeof(*bank));

    if (!bank)
        return NULL;
    bank->source = (struct source){.backend = "perf", .obstacle = HEALTH_OK, .open = open_tap};
    snprintf(bank->source.info.name, SAMPLER_NAME_SIZE, "%s", *pmu ? pmu : "counters");
    bank->platform = platform;
    bank->is_uncore = pmu_is_uncore(platform->roots.sysfs, pmu);
    bank->is_on_core = pmu_counts_on_core(platform->roots.sysfs, request);
    sampler_init(&bank->sampler, &bank->source, &no_host);
    return bank;
}

/* Software events have a bank of their own, which stays open while the hardware is lent. */
bool bank_suits(const struct bank *bank, const struct perf_request *request)
{
    return strcmp(bank->requests[0].pmu, request->pmu) == 0 &&
           bank->is_on_core == pmu_counts_on_core(bank->platform->roots.sysfs, request);
}

bool bank_add(struct bank *bank, const struct perf_request *request, struct counted *counted)
{
    struct perf_request *requests = reallocarray(bank->requests, bank->count + 1, sizeof(*request));

    if (requests)
        bank->requests = requests;

    struct counted **all = reallocarray(bank->counted, bank->count + 1, sizeof(struct counted *));

    if (all)
        bank->counted = all;
    if (!requests || !all)
        return false;
    requests[bank->count] = *request;
    all[bank->count++] = counted;
    return true;
}

/* From Zen 2 they count for a whole package, yet after hotplug may list two of its CPUs. */
static bool is_one_for_each_socket(const struct bank *bank)
{
    const char *pmu = bank->requests[0].pmu;

    return cpu_model_zen(&bank->platform->cpu) >= 2 &&
           (strcmp(pmu, "amd_df") == 0 || strncmp(pmu, "amd_umc", strlen("amd_umc")) == 0);
}

void bank_follow_cpus(struct bank *bank, const struct topology *topology)
{
    char *list = pmu_read_cpus(bank->platform->roots.sysfs, bank->requests[0].pmu);
    struct cpuset listed = {0}, sockets = {0}, nodes = {0};

    if (!list)
        return;
    cpuset_add_list(&listed, list);
    free(list);
    bank->cpus = (struct cpuset){0};
    bank->has_cpus = true;
    cpuset_foreach (cpu, &listed) {
        int32_t socket = is_one_for_each_socket(bank) ? socket_of(bank, cpu) : ID_UNKNOWN;

        if (socket != ID_UNKNOWN && cpuset_has(&sockets, (uint32_t)socket))
            continue;
        if (socket != ID_UNKNOWN)
            cpuset_add(&sockets, (uint32_t)socket);
        cpuset_add(&bank->cpus, cpu);
        cpuset_add(&nodes, topology_cpu_node(topology, cpu));
    }
    for (uint16_t node = 1; bank->is_uncore && node < topology->node_count; node++)
        bank->spans_nodes |= topology->nodes[node].cpu_count && !cpuset_has(&nodes, node);
}

static void note_missing_cpus(const struct bank *bank)
{
    for (size_t i = 0; bank->sampler.cpus.attached < bank->sampler.cpus.wanted && i < bank->count;
         i++)
        bank->counted[i]->lacks_cpu = true;
}

/* Reading or rotating an uncore event interrupts its CPU, and only the kernel chooses that CPU. */
static void spare_isolated_cpus(struct bank *bank, struct cpuset *wanted, const struct sweep *sweep)
{
    struct cpuset spared = bank->topology->isolated;

    cpuset_subtract(&spared, sweep->wanted);
    cpuset_intersect(&spared, wanted);
    cpuset_subtract(wanted, &spared);
    bank->isolated_count = cpuset_count(&spared);
    cpuset_foreach (cpu, &spared) {
        const struct bank_tap absent = {.socket = socket_of(bank, cpu)};

        for (size_t i = 0; i < bank->count; i++)
            if (bank->counted[i]->key.kind != METER_EVENT)
                add_count(&absent, bank->counted[i], (struct count){0}, true);
    }
}

static bool counts_all_work(const struct perf_request *request)
{
    uint32_t event = (uint32_t)request->config;

    return request->type == PERF_TYPE_HARDWARE && !request->flags &&
           (event == PERF_COUNT_HW_CPU_CYCLES || event == PERF_COUNT_HW_INSTRUCTIONS);
}

/* Some hypervisors offer counters that open and run, and count next to nothing. */
static void judge_plausibility(struct bank *bank)
{
    bool is_implausible = false;

    for (size_t i = 0; i < bank->count; i++)
        is_implausible |=
            counts_all_work(&bank->requests[i]) &&
            bank->counted[i]->refusal.state == HEALTH_RUNNING && !bank->counted[i]->is_starved &&
            bank->counted[i]->unjudged_events < bank->unjudged_busy_ns / MOST_BUSY_NS_PER_EVENT;
    for (size_t i = 0; i < bank->count; i++) {
        bank->counted[i]->is_implausible = is_implausible;
        bank->counted[i]->unjudged_events = 0;
    }
    bank->unjudged_busy_ns = 0;
}

void bank_sweep(struct bank *bank, const struct sweep *sweep, const struct topology *topology,
                const struct health *pause)
{
    /* The kernel sends any other CPU's uncore event to one of these, and so would count it twice.
     */
    struct cpuset wanted = bank->is_uncore ? topology->online : *sweep->wanted;
    struct sweep narrowed = {sweep->now_ns, &wanted, sweep->online_count, NULL};

    bank->topology = topology;
    bank->busy = bank->is_on_core && bank->platform->cpu.is_virtual ? sweep->busy : NULL;
    if (bank->has_cpus || bank->is_uncore)
        cpuset_intersect(&wanted, &bank->cpus);
    if (bank->is_uncore)
        spare_isolated_cpus(bank, &wanted, sweep);
    if (!pause) {
        /* A tap that opens now has missed the time that the others report. */
        if (bank->sampler.health.state != HEALTH_PAUSED)
            note_missing_cpus(bank);
        sampler_sweep(&bank->sampler, &narrowed);
        note_missing_cpus(bank);
    } else if (sampler_can_lend(&bank->sampler)) {
        note_missing_cpus(bank);
        sampler_pause(&bank->sampler, &narrowed, pause);
        bank->ungrouped = false;
    }
    if (bank->unjudged_busy_ns >= NS_PER_SECOND)
        judge_plausibility(bank);
    bank->busy = NULL;
}

void bank_free(struct bank *bank)
{
    free(bank->requests);
    free(bank->counted);
    free(bank);
}
