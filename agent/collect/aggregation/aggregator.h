/*
 * The open window, and the totals of every sampler that has run. Safe from any thread: each
 * function takes its lock briefly, a sink once for each batch of samples, and none blocks while it
 * has it.
 */
#pragma once

#include "agent/collect/aggregation/sample_queue.h"
#include "agent/collect/collector_set.h"
#include "agent/collect/schedule.h"
#include "agent/store/publisher.h"

struct aggregator;
/* One sampler's part of it. It lasts as long as the aggregator. */
struct sampler_counts;

/* `run` and `publisher` must outlive it, and the second may be NULL. NULL if there is no memory. */
struct aggregator *aggregator_new(const struct run_info *run, struct topology *topology,
                                  struct publisher *publisher);
/* Takes NULL. */
void aggregator_free(struct aggregator *aggregator);

/* `topology` must descend from the current one. Returns 0, or -ENOMEM and keeps the current one. */
int aggregator_set_topology(struct aggregator *aggregator, struct topology *topology);

/* Samples. */

/* The counts of this name, made or widened to cover `info`. NULL if there is no memory. */
struct sampler_counts *aggregator_open_sampler(struct aggregator *aggregator,
                                               const struct sampler_info *info);
/* The same for one from a file, which cannot be trusted. Returns as summary_merge() does. */
int aggregator_open_recorded_sampler(struct aggregator *aggregator, const struct sampler_info *info,
                                     struct sampler_counts **counts);
/* Counts into the open window. */
struct sample_sink sampler_counts_sink(struct sampler_counts *counts);
/* From now on, the series of this CPU's node exist, even while they are 0. */
void sampler_counts_add_cpu(struct sampler_counts *counts, uint32_t cpu);
/* False if so many more samples might overflow the queue, or the window's table of cgroups. */
bool sampler_counts_has_room(const struct sampler_counts *counts, size_t sample_count);
/* False if there is no room for the record until attribution has taken its next batch. */
bool aggregator_offer_sideband(struct aggregator *aggregator, const struct sideband *sideband);
/* UINT64_MAX if there is no sampler. */
uint64_t aggregator_shortest_period(struct aggregator *aggregator);

/* Readings and health. */

struct reading_sink aggregator_reading_sink(struct aggregator *aggregator);
/* After each sweep, takes its readings, which cover `elapsed_ns`, and its samplers' CPUs. */
void aggregator_take_sweep(struct aggregator *aggregator, struct collector_set *set,
                           uint64_t elapsed_ns, uint64_t sideband_dropped);
/* For the windows from now on. It takes its own reference. NULL is none. */
void aggregator_set_placement(struct aggregator *aggregator, struct placement *placement);
/* A change is published at once. Nothing is published before the first call. */
void aggregator_set_status(struct aggregator *aggregator, const struct status *status);

/* Windows. */

/*
 * Adds the open window to the totals, publishes both, and opens an empty one. False, with the
 * window still open, if it cannot be published yet.
 */
bool aggregator_close_window(struct aggregator *aggregator, const struct window_time *time);
/* Publishes totals that have changed between two windows. */
void aggregator_publish_totals(struct aggregator *aggregator);
/* Of the closed windows. NULL if there is no memory. */
struct snapshot *aggregator_snapshot(struct aggregator *aggregator);
