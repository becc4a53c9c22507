/* What the aggregator takes from each sweep of the collectors. */
#include <math.h>

#include "agent/collect/aggregation/aggregator_private.h"

static void add_reading(void *context, const struct reading_key *key,
                        const struct reading_value *value)
{
    struct aggregator *aggregator = context;

    if (key->type->scope == SCOPE_GROUP && !aggregator->groups.limit)
        return;

    struct reading_total part =
        reading_total_of(key,
                         key->type->scope == SCOPE_GROUP
                             ? groups_counted_name(&aggregator->groups, (uint64_t)key->place)
                             : NULL,
                         value);
    const struct reading_total *known = part.group && key->type->is_level
                                            ? readings_find(&aggregator->window_readings, &part)
                                            : NULL;

    /* A group's level is the sum of those of its cgroups. */
    if (known && !isnan(known->level))
        part.level += known->level;
    if (!readings_is_worth_adding(&aggregator->window_readings, &part))
        return;

    /* Its series exists at once, and gets the count when the window closes. */
    struct reading_total level = {part.key, part.group, .level = part.level};

    aggregator->readings_dropped += readings_add(&aggregator->total_readings, &level) ||
                                    readings_add(&aggregator->window_readings, &part);
}

static void lock_and_add_reading(void *context, const struct reading_key *key,
                                 const struct reading_value *value)
{
    struct aggregator *aggregator = context;

    pthread_mutex_lock(&aggregator->lock);
    add_reading(aggregator, key, value);
    pthread_mutex_unlock(&aggregator->lock);
}

struct reading_sink aggregator_reading_sink(struct aggregator *aggregator)
{
    return (struct reading_sink){lock_and_add_reading, aggregator};
}

/* A sampler that has never had a reader has no counts. */
static void take_cpus(void *aggregator, const struct sampler *sampler)
{
    struct sampler_counts *counts =
        aggregator_find_sampler(aggregator, sampler->backend->info.name);

    if (counts)
        counts->cpus = sampler->cpus;
}

void aggregator_take_sweep(struct aggregator *aggregator, struct collector_set *set,
                           uint64_t elapsed_ns, uint64_t sideband_dropped)
{
    pthread_mutex_lock(&aggregator->lock);
    aggregator->sideband_dropped += sideband_dropped;
    aggregator->window_readings.counted_ns += elapsed_ns;
    readings_forget_levels(&aggregator->window_readings);
    readings_forget_levels(&aggregator->total_readings);
    collector_set_report(set, &(struct reading_sink){add_reading, aggregator});

    /* One that a reload has dropped wants no CPU. */
    for (size_t i = 0; i < aggregator->sampler_count; i++)
        aggregator->samplers[i]->cpus = (struct sampler_cpus){0};
    collector_set_visit_samplers(set, take_cpus, aggregator);
    pthread_mutex_unlock(&aggregator->lock);
}

static bool has_series(void *groups, const struct group_name *name)
{
    const struct group *group = groups_find(groups, name);

    return group && group->is_exported;
}

void aggregator_close_readings(struct aggregator *aggregator)
{
    struct readings *window = &aggregator->window_readings, *totals = &aggregator->total_readings;

    for (size_t i = 0; i < window->count; i++)
        readings_add(totals, &window->items[i]);
    totals->counted_ns += window->counted_ns;
    readings_forget_counts(window);
    readings_keep_groups(window, has_series, &aggregator->groups);
    readings_keep_groups(totals, has_series, &aggregator->groups);
}

void aggregator_set_placement(struct aggregator *aggregator, struct placement *placement)
{
    pthread_mutex_lock(&aggregator->lock);

    struct placement *old = aggregator->placement;

    aggregator->placement = placement_ref(placement);
    pthread_mutex_unlock(&aggregator->lock);
    placement_unref(old);
}
