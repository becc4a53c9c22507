/* What the collector set holds for a configuration, and how it gets from one to the next. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/collect/collector_set.h"
#include "collectors/ibs/backends.h"
#include "collectors/perf/pmu.h"
#include "collectors/samplers/event_backend.h"
#include "collectors/samplers/pebs.h"

#define STAND_IN_COUNT 3

/* NULL if there is no memory. */
static struct collector_set_entry *add_entry(struct collector_set *plan, enum collector collector,
                                             enum collector_set_rule rule, const char *recipe)
{
    struct collector_set_entry *entry = calloc(1, sizeof(*entry));

    if (!entry || !(entry->recipe = strdup(recipe))) {
        free(entry);
        return NULL;
    }
    entry->collector = collector;
    entry->rule = rule;
    sampler_init(&entry->sampler, &entry->perf.base, plan->host);
    return plan->entries[plan->count++] = entry;
}

static bool add_ibs(struct collector_set *plan, enum ibs_unit unit,
                    const struct unit_config *config)
{
    const struct ibs_settings settings = {
        .unit = unit,
        .period = config->period,
        .count_cycles = config->count == COUNT_CYCLES,
        .l3_miss_only = config->l3_miss_only,
        .min_load_latency = (uint32_t)config->min_load_latency,
    };
    unsigned backend = plan->config->backend;
    char recipe[96];

    if (!config->enabled || backend == BACKEND_OFF)
        return true;
    snprintf(recipe, sizeof(recipe), "%u %u %" PRIu64 " %u %d %" PRIu64, backend, unit,
             config->period, config->count, config->l3_miss_only, config->min_load_latency);

    struct collector_set_entry *entry = add_entry(plan, COLLECTOR_IBS, RUN_ALWAYS, recipe);

    if (!entry)
        return false;
    ibs_perf_backend(&entry->perf, &settings, plan->platform);
    ibs_driver_backend(&entry->driver, &settings, plan->platform);
    if (backend == BACKEND_DRIVER)
        sampler_init(&entry->sampler, &entry->driver.base, plan->host);
    return true;
}

static bool add_event(struct collector_set *plan, const char *name, enum collector_set_rule rule)
{
    struct collector_set_entry *entry = add_entry(plan, COLLECTOR_SAMPLERS, rule, name);

    if (!entry)
        return false;
    event_backend(&entry->perf, name, plan->platform);
    entry->is_on_core =
        pmu_counts_on_core(plan->platform->roots.sysfs, &entry->perf.kinds[0].request);
    return true;
}

static bool add_entries(struct collector_set *plan)
{
    const struct config *config = plan->config;
    const struct string_list *listed = &config->samplers.listed;

    plan->entries = calloc(IBS_UNIT_COUNT + STAND_IN_COUNT + listed->count,
                           sizeof(struct collector_set_entry *));

    bool is_whole = plan->entries && add_ibs(plan, IBS_OP, &config->op) &&
                    add_ibs(plan, IBS_FETCH, &config->fetch);

    if (is_whole && config->samplers.automatic)
        is_whole = add_event(plan, PEBS_NAME, RUN_WITHOUT_IBS) &&
                   add_event(plan, "cycles", RUN_IF_PREVIOUS_UNSUPPORTED) &&
                   add_event(plan, "cpu-clock", RUN_IF_PREVIOUS_UNSUPPORTED);
    for (size_t i = 0; is_whole && i < listed->count; i++)
        is_whole = add_event(plan, listed->items[i], RUN_ALWAYS);
    for (size_t i = 0; i < plan->count; i++) {
        perf_backend_attribute(&plan->entries[i]->perf, config->cgroups.enabled,
                               config->detail.enabled);
        plan->entries[i]->driver.base.info.measures |=
            config->cgroups.enabled ? BIT(MEASURES_CGROUPS) : 0;
    }
    return is_whole;
}

static void free_entries(struct collector_set *set, struct instant now)
{
    while (set->count) {
        struct collector_set_entry *entry = set->entries[--set->count];

        sampler_detach(&entry->sampler, now.monotonic_ns);
        free(entry->recipe);
        free(entry);
    }
    free(set->entries);
}

/* An entry that is open already changes places with its new double. */
static void keep_open_entries(struct collector_set *set, struct collector_set *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        for (size_t j = 0; j < set->count; j++) {
            struct collector_set_entry *wanted = plan->entries[i], *open = set->entries[j];

            if (open->collector != wanted->collector || strcmp(open->recipe, wanted->recipe) != 0)
                continue;
            open->rule = wanted->rule;
            plan->entries[i] = open;
            set->entries[j] = wanted;
            break;
        }
    }
}

static bool is_same_choice(const struct event_choice *a, const struct event_choice *b)
{
    bool is_same = a->automatic == b->automatic && a->listed.count == b->listed.count;

    for (size_t i = 0; is_same && i < a->listed.count; i++)
        is_same = strcmp(a->listed.items[i], b->listed.items[i]) == 0;
    return is_same;
}

static void clear_counters(struct counters *counters, struct instant now,
                           const struct reading_sink *sink)
{
    counters_detach(counters, now.monotonic_ns);
    counters_report(counters, sink);
    counters_free(counters, now.monotonic_ns);
    counters_init(counters, counters->platform);
}

int collector_set_init(struct collector_set *set, const struct config *config,
                       const struct platform *platform, const struct reader_owner *host)
{
    *set = (struct collector_set){.config = config, .platform = platform, .host = host};
    counters_init(&set->counters, platform);
    counters_init(&set->uncore, platform);
    return add_entries(set) ? 0 : -ENOMEM;
}

int collector_set_reconfigure(struct collector_set *set, const struct config *config,
                              struct instant now, const struct reading_sink *sink)
{
    struct collector_set plan = {.config = config, .platform = set->platform, .host = set->host};

    if (!add_entries(&plan)) {
        free_entries(&plan, now);
        return -ENOMEM;
    }
    keep_open_entries(set, &plan);
    free_entries(set, now);
    set->entries = plan.entries;
    set->count = plan.count;
    if (!is_same_choice(&set->config->counters, &config->counters))
        clear_counters(&set->counters, now, sink);
    if (set->config->uncore != config->uncore) {
        clear_counters(&set->uncore, now, sink);
        set->sweeps = 0; /* so that the next looks for it */
    }
    set->config = config;
    return 0;
}

void collector_set_free(struct collector_set *set, struct instant now)
{
    free_entries(set, now);
    counters_free(&set->counters, now.monotonic_ns);
    counters_free(&set->uncore, now.monotonic_ns);
    cpu_busy_free(&set->busy);
    *set = (struct collector_set){0};
}
