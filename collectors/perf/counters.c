#include "collectors/perf/counters.h"

#include <stdlib.h>
#include <string.h>

#define APERF "msr/aperf/"
#define MPERF "msr/mperf/"
#define TSC "msr/tsc/"

/* Below this much work, the ratio of two counters that are read in turn is noise. */
#define LEAST_BUSY_CYCLES 1000000

/* Only three of the cores' counters, to leave some for `perf stat`. The msr events take none. */
static const struct {
    const char *name;
    bool costs_exits; /* in a virtual machine */
} usual_events[] = {
    {"page-faults", false},
    {"major-faults", false},
    {"context-switches", false},
    {"cpu-migrations", false},
    {"cycles", true},
    {"instructions", true},
    {"cache-misses", true},
    {APERF, true},
    {MPERF, true},
    {TSC, true},
};

void counters_init(struct counters *counters, const struct platform *platform)
{
    *counters =
        (struct counters){.platform = platform, .at_best = {HEALTH_OFF, "disabled", "", ""}};
    counters->health = counters->at_best;
}

static struct counted *find_counted(const struct counters *counters, enum reading_kind kind,
                                    const char *name)
{
    for (size_t i = 0; i < counters->counted_count; i++)
        if (counters->counted[i]->key.kind == kind &&
            strcmp(counters->counted[i]->key.name, name) == 0)
            return counters->counted[i];
    return NULL;
}

static struct pmu_counters *counters_of_pmu(struct counters *counters,
                                            const struct perf_request *request)
{
    for (size_t i = 0; i < counters->pmu_count; i++)
        if (pmu_counters_suits(counters->pmus[i], request))
            return counters->pmus[i];

    struct pmu_counters **pmus =
        reallocarray(counters->pmus, counters->pmu_count + 1, sizeof(struct pmu_counters *));

    if (!pmus)
        return NULL;
    counters->pmus = pmus;
    pmus[counters->pmu_count] = pmu_counters_new(request, counters->platform);
    return pmus[counters->pmu_count] ? pmus[counters->pmu_count++] : NULL;
}

struct counted *counters_add(struct counters *counters, const struct event *event,
                             enum reading_kind kind, const char *name, uint32_t multiplier,
                             uint32_t divisor)
{
    struct counted *counted = find_counted(counters, kind, name);

    if (!counted && counters->counted_count < EVENT_LIST_LIMIT &&
        (counted = malloc(sizeof(*counted)))) {
        *counted =
            (struct counted){{.kind = kind, .scale = 1}, multiplier, divisor, .refusal = HEALTH_OK};
        snprintf(counted->key.name, sizeof(counted->key.name), "%s", name);
        counters->counted[counters->counted_count++] = counted;
    }
    counters->is_out_of_memory |= !counted;
    for (size_t i = 0; !counters->is_out_of_memory && i < event->part_count; i++) {
        struct pmu_counters *pmu_counters = counters_of_pmu(counters, &event->parts[i]);

        counters->is_out_of_memory =
            !pmu_counters || !pmu_counters_add(pmu_counters, &event->parts[i], counted);
    }
    return counters->is_out_of_memory ? NULL : counted;
}

static void add_named(struct counters *counters, const char *name, bool is_optional)
{
    const struct platform *platform = counters->platform;
    struct health refusal = HEALTH_OK;
    struct event event;

    if (!event_parse(&event, name, platform->roots.sysfs))
        refusal = event_obstacle(&event);
    else if (event_is_ebb(&event, &platform->cpu))
        refusal = health_make(HEALTH_UNSUPPORTED, "ebb", "clear bit 63, or use `ibs_exporter stat`",
                              "%s asks for event-based branches, which count nothing", event.name);
    if (refusal.state != HEALTH_RUNNING)
        event_free(&event);

    struct counted *counted = counters_add(counters, &event, READING_EVENT, event.name, 1, 1);

    if (counted) {
        counted->key = reading_key_of(&event);
        counted->is_optional = is_optional;
        counted->refusal = refusal;
    }
    event_free(&event);
}

void counters_choose(struct counters *counters, char *const *names, size_t count)
{
    bool is_virtual = counters->platform->cpu.is_virtual;

    counters->at_best = HEALTH_OK;
    for (size_t i = 0; names && i < count; i++)
        add_named(counters, names[i], false);
    for (size_t i = 0; !names && i < ARRAY_LENGTH(usual_events); i++)
        if (!is_virtual || !usual_events[i].costs_exits)
            add_named(counters, usual_events[i].name, true);
    if (!names && is_virtual)
        counters->at_best = health_make(
            HEALTH_RUNNING, "virtual_machine", "to count hardware events all the same, list them",
            "only software events are counted: in a virtual machine, hardware counters cost exits");
}

/* A socket's bandwidth without one of its channels would be a plausible wrong number. */
static bool is_fit_to_report(const struct counted *counted, const struct place_sum *sum)
{
    return sum->count.enabled_ns && !counted->is_implausible &&
           (counted->key.kind == READING_EVENT || !(counted->lacks_cpu || sum->lacks_part));
}

static bool is_counting(const struct counted *counted)
{
    for (size_t i = 0; i < counted->sum_count; i++)
        if (is_fit_to_report(counted, &counted->sums[i]) && counted->sums[i].count.running_ns)
            return true;
    return false;
}

static struct health find_trouble(const struct counters *counters)
{
    for (size_t i = 0; i < counters->pmu_count; i++) {
        const struct sampler *sampler = &counters->pmus[i]->sampler;

        if (counters->pmus[i]->isolated_count && sampler->health.state != HEALTH_PAUSED)
            return health_make(HEALTH_UNSUPPORTED, "isolated",
                               "keep the first CPU of each socket out of isolcpus and nohz_full, "
                               "or list it in `cpus`",
                               "the kernel counts %s on an isolated CPU, which is left undisturbed",
                               sampler->backend->info.name);
        /* A kind of core may have no wanted CPU, and each event tells of its own refusal. */
        if (sampler->health.state != HEALTH_RUNNING &&
            sampler->health.state != HEALTH_UNSUPPORTED &&
            (sampler->cpus.wanted || counters->pmus[i]->is_uncore || !counters->pmus[i]->has_cpus))
            return sampler->health;
    }
    for (size_t i = 0; i < counters->counted_count; i++) {
        const struct counted *counted = counters->counted[i];

        if (counted->is_starved)
            return health_make(HEALTH_FAILED, "not_scheduled",
                               "stop what holds the counters, such as a pinned perf event",
                               "%s is open, but gets no counter to run on", counted->key.name);
        if (counted->is_implausible)
            return health_make(HEALTH_FAILED, "implausible",
                               "count only software events in this virtual machine",
                               "%s is left out: this virtual machine's counters give under a "
                               "million cycles or instructions for a busy second",
                               counted->key.name);
        if (counted->refusal.state != HEALTH_RUNNING && !counted->is_optional)
            return counted->refusal;
    }
    return counters->at_best;
}

static struct health judge(const struct counters *counters, bool is_all_paused)
{
    struct health health = find_trouble(counters);

    for (size_t i = 0; i < counters->counted_count; i++)
        if (health.state != HEALTH_RUNNING && health.state != HEALTH_PAUSED &&
            is_counting(counters->counted[i]))
            health.state = HEALTH_PARTIAL;
    for (size_t i = 0; !is_all_paused && i < counters->pmu_count; i++)
        if (health.state == HEALTH_PAUSED && counters->pmus[i]->sampler.cpus.attached)
            health.state = HEALTH_PARTIAL;
    return health;
}

bool counters_hold_cores(const struct counters *counters)
{
    for (size_t i = 0; i < counters->pmu_count; i++)
        if (counters->pmus[i]->is_on_core && sampler_holds(&counters->pmus[i]->sampler))
            return true;
    return false;
}

void counters_sweep(struct counters *counters, const struct sweep *sweep,
                    const struct topology *topology, const struct health *pause,
                    const struct health *core_pause)
{
    bool has_changed = memcmp(&counters->online, &topology->online, sizeof(counters->online)) != 0;

    if (counters->is_out_of_memory) {
        counters->health =
            health_make(HEALTH_FAILED, "resources", "give the agent more memory", "out of memory");
        return;
    }
    counters->online = topology->online;
    for (size_t i = 0; i < counters->pmu_count; i++) {
        if (has_changed)
            pmu_counters_follow_cpus(counters->pmus[i], topology);
        pmu_counters_sweep(counters->pmus[i], sweep, topology,
                           pause || !counters->pmus[i]->is_on_core ? pause : core_pause);
    }
    counters->health = judge(counters, pause);
}

void counters_detach(struct counters *counters, int64_t now_ns)
{
    for (size_t i = 0; i < counters->pmu_count; i++)
        sampler_detach(&counters->pmus[i]->sampler, now_ns);
}

static struct count count_at(const struct counters *counters, const char *name, int32_t node)
{
    const struct counted *counted = find_counted(counters, READING_EVENT, name);

    for (size_t i = 0; counted && i < counted->sum_count; i++)
        if (counted->sums[i].place == node)
            return counted->sums[i].count;
    return (struct count){0};
}

/* While a core is busy, APERF counts its cycles, and MPERF ticks at the rate of the TSC. */
static void report_frequencies(const struct counters *counters, const struct reading_sink *sink)
{
    const struct counted *aperf = find_counted(counters, READING_EVENT, APERF);

    for (size_t i = 0; aperf && i < aperf->sum_count; i++) {
        const struct place_sum *actual = &aperf->sums[i];
        struct count nominal = count_at(counters, MPERF, actual->place);
        struct count tsc = count_at(counters, TSC, actual->place);

        if (actual->count.events && nominal.events >= LEAST_BUSY_CYCLES && tsc.events)
            sink->take(sink->context,
                       &(struct reading_key){READING_FREQUENCY, actual->place, .scale = 1},
                       &(struct reading_value){
                           .hertz = (double)actual->count.events / (double)nominal.events *
                                    (double)tsc.events / (double)tsc.enabled_ns * NS_PER_SECOND});
    }
}

void counters_report(struct counters *counters, const struct reading_sink *sink)
{
    report_frequencies(counters, sink);
    for (size_t i = 0; i < counters->counted_count; i++) {
        struct counted *counted = counters->counted[i];

        for (size_t j = 0; j < counted->sum_count; j++) {
            struct place_sum *sum = &counted->sums[j];

            counted->key.place = sum->place;
            if (is_fit_to_report(counted, sum))
                sink->take(sink->context, &counted->key,
                           &(struct reading_value){.count = sum->count});
            *sum = (struct place_sum){.place = sum->place};
        }
        counted->is_starved = counted->lacks_cpu = false;
    }
}

uint64_t counters_descriptors(const struct counters *counters)
{
    uint64_t descriptors = 0;

    for (size_t i = 0; i < counters->pmu_count; i++) {
        const struct pmu_counters *pmu_counters = counters->pmus[i];

        for (size_t j = 0; j < pmu_counters->count; j++)
            if (pmu_counters->counted[j]->refusal.state == HEALTH_RUNNING)
                descriptors += pmu_counters->sampler.cpus.wanted;
    }
    return descriptors;
}

void counters_free(struct counters *counters, int64_t now_ns)
{
    counters_detach(counters, now_ns);
    while (counters->pmu_count)
        pmu_counters_free(counters->pmus[--counters->pmu_count]);
    free(counters->pmus);
    counters->pmus = NULL;
    while (counters->counted_count) {
        struct counted *counted = counters->counted[--counters->counted_count];

        free(counted->sums);
        free(counted);
    }
}
