#include "collectors/counters/events.h"

#include <stddef.h>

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

    struct counted *counted = counters_add(counters, &event, &event_readings, event.name, 1, 1);

    if (counted) {
        counted->key = event_reading_key(&event);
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

static struct count count_at(const struct counters *counters, const char *name, int32_t node)
{
    const struct counted *counted = counters_find(counters, &event_readings, name);

    for (size_t i = 0; counted && i < counted->sum_count; i++)
        if (counted->sums[i].place == node)
            return counted->sums[i].count;
    return (struct count){0};
}

/* While a core is busy, APERF counts its cycles, and MPERF ticks at the rate of the TSC. */
void counters_report_frequencies(const struct counters *counters, const struct reading_sink *sink)
{
    const struct counted *aperf = counters_find(counters, &event_readings, APERF);

    for (size_t i = 0; aperf && i < aperf->sum_count; i++) {
        struct place_sum *actual = &aperf->sums[i];
        struct count nominal = count_at(counters, MPERF, actual->place);
        struct count tsc = count_at(counters, TSC, actual->place);

        if (actual->count.events && nominal.events >= LEAST_BUSY_CYCLES && tsc.events)
            actual->frequency = (double)actual->count.events / (double)nominal.events *
                                (double)tsc.events / (double)tsc.enabled_ns * NS_PER_SECOND;
        else if (!actual->has_resting_cpu)
            actual->frequency = 0;
        if (actual->frequency > 0)
            sink->take(sink->context,
                       &(struct reading_key){&frequency_readings, actual->place, .scale = 1},
                       &(struct reading_value){.level = actual->frequency});
    }
}
