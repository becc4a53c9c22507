#include "collectors/perf/counters.h"

#include <stdlib.h>
#include <string.h>

#include "collectors/base/array.h"

void counters_init(struct counters *counters, const struct platform *platform)
{
    *counters =
        (struct counters){.platform = platform, .at_best = {HEALTH_OFF, "disabled", "", ""}};
    counters->health = counters->at_best;
}

struct counted *counters_find(const struct counters *counters, const struct reading_type *type,
                              const char *name)
{
    for (size_t i = 0; i < counters->counted_count; i++)
        if (counters->counted[i]->key.type == type &&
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

    struct pmu_counters *pmu = pmu_counters_new(request, counters->platform);
    struct pmu_counters **added = pmu ? ARRAY_APPEND(counters->pmus, counters->pmu_count) : NULL;

    if (added)
        return *added = pmu;
    free(pmu);
    return NULL;
}

struct counted *counters_add(struct counters *counters, const struct event *event,
                             const struct reading_type *type, const char *name, uint32_t multiplier,
                             uint32_t divisor)
{
    struct counted *counted = counters_find(counters, type, name);

    if (!counted && counters->counted_count < EVENT_LIST_LIMIT &&
        (counted = malloc(sizeof(*counted)))) {
        *counted =
            (struct counted){{.type = type, .scale = 1}, multiplier, divisor, .refusal = HEALTH_OK};
        snprintf(counted->key.name, sizeof(counted->key.name), "%s", name);
        counters->counted[counters->counted_count++] = counted;
    }
    counters->is_out_of_memory |= !counted;
    for (size_t i = 0; !counters->is_out_of_memory && i < event->part_count; i++) {
        struct pmu_counters *pmu = counters_of_pmu(counters, &event->parts[i]);

        counters->is_out_of_memory = !pmu || !pmu_counters_add(pmu, &event->parts[i], counted);
    }
    return counters->is_out_of_memory ? NULL : counted;
}

/* A socket's bandwidth without one of its channels would be a plausible wrong number. */
static bool is_fit_to_report(const struct counted *counted, const struct place_sum *sum)
{
    return sum->count.enabled_ns && !counted->is_implausible &&
           (counted->key.type->scope == SCOPE_NODE || !(counted->lacks_cpu || sum->lacks_part));
}

static bool is_resting(const struct counted *counted, const struct place_sum *sum)
{
    return !sum->count.enabled_ns && sum->has_resting_cpu && sum->running_share > 0 &&
           !counted->is_implausible;
}

static bool is_counting(const struct counted *counted)
{
    for (size_t i = 0; i < counted->sum_count; i++)
        if ((is_fit_to_report(counted, &counted->sums[i]) && counted->sums[i].count.running_ns) ||
            is_resting(counted, &counted->sums[i]))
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

/* True if it has some of the cores' hardware counters, or has lent them. */
static bool holds_cores(const struct counters *counters)
{
    for (size_t i = 0; i < counters->pmu_count; i++)
        if (counters->pmus[i]->is_on_core && sampler_holds(&counters->pmus[i]->sampler))
            return true;
    return false;
}

/* `pause` closes everything, and `core_pause` only the cores' hardware counters. */
static void sweep_pmus(struct counters *counters, const struct sweep *sweep,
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

struct collector_status counters_collect(struct counters *counters, struct collector_sweep *sweep)
{
    sweep_pmus(counters, &sweep->cpus, sweep->topology, sweep->all_pause, sweep->core_pause);

    struct collector_status status = {counters->health.state == HEALTH_OFF ? "none" : "perf",
                                      counters->health};

    sweep->holds_hardware |= holds_cores(counters);
    if (sweep->excludes_guests && holds_cores(counters))
        collector_status_exclude_guests(&status);
    return status;
}

void counters_detach(void *state, int64_t now_ns)
{
    const struct counters *counters = state;

    for (size_t i = 0; i < counters->pmu_count; i++)
        sampler_detach(&counters->pmus[i]->sampler, now_ns);
}

void counters_report(void *state, const struct reading_sink *sink)
{
    const struct counters *counters = state;

    for (size_t i = 0; i < counters->counted_count; i++) {
        struct counted *counted = counters->counted[i];

        for (size_t j = 0; j < counted->sum_count; j++) {
            struct place_sum *sum = &counted->sums[j];

            counted->key.place = sum->place;
            if (is_fit_to_report(counted, sum) || is_resting(counted, sum))
                sink->take(sink->context, &counted->key,
                           &(struct reading_value){sum->count, sum->running_share});
            if (sum->count.enabled_ns)
                sum->running_share = (double)sum->count.running_ns / (double)sum->count.enabled_ns;
            sum->count = (struct count){0};
            sum->lacks_part = sum->has_resting_cpu = false;
        }
        counted->is_starved = counted->lacks_cpu = false;
    }
}

void counters_add_needs(const void *state, struct collector_needs *needs)
{
    const struct counters *counters = state;

    for (size_t i = 0; i < counters->pmu_count; i++) {
        const struct pmu_counters *pmu = counters->pmus[i];

        for (size_t j = 0; j < pmu->count; j++)
            if (pmu->counted[j]->refusal.state == HEALTH_RUNNING)
                needs->descriptors += pmu->sampler.cpus.wanted;
    }
    for (size_t i = 0; health_is_up(&counters->health) && i < counters->counted_count; i++) {
        const struct reading_key *key = &counters->counted[i]->key;
        size_t length = strlen(needs->measured);

        if (counters->counted[i]->refusal.state == HEALTH_RUNNING)
            snprintf(needs->measured + length, sizeof(needs->measured) - length, "%s%s%s%s",
                     length ? ", " : "", key->type->title ? key->type->title : "",
                     key->type->title ? " " : "", key->name);
    }
}

void counters_free(void *state)
{
    struct counters *counters = state;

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

bool counters_start_over(struct counters *counters, int64_t now_ns)
{
    if (counters->counted_count && !counters->is_out_of_memory)
        return false;
    counters_detach(counters, now_ns);
    counters_free(counters);
    counters_init(counters, counters->platform);
    return true;
}
