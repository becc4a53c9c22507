/*
 * Decides which samplers and counters run, keeps them running, and sums up their health. One thread
 * only.
 */
#pragma once

#include "agent/base/clock.h"
#include "agent/model/status.h"
#include "collectors/api/sampler.h"
#include "collectors/host/topology.h"
#include "collectors/ibs/driver.h"
#include "collectors/perf/backend.h"
#include "collectors/perf/counters.h"
#include "config/config.h"

enum collector_set_rule {
    RUN_ALWAYS,
    RUN_WITHOUT_IBS,
    RUN_IF_PREVIOUS_UNSUPPORTED
};

struct collector_set_entry {
    enum collector collector;
    enum collector_set_rule rule;
    char *recipe; /* equal for two entries that would open the same */
    bool active;
    bool is_on_core; /* it takes one of the cores' hardware counters */
    struct perf_backend perf;
    struct driver_backend driver; /* only for IBS */
    struct sampler sampler;
};

struct collector_set {
    const struct config *config;
    const struct platform *platform;
    const struct reader_owner *host;
    struct collector_set_entry **entries;
    size_t count;
    struct counters counters;
    struct counters uncore;
    struct cpu_busy busy;
    /* Set these before a sweep. Each applies if its state is HEALTH_PAUSED. */
    struct health all_pause;
    struct health ibs_pause;  /* PEBS too */
    struct health core_pause; /* the cores' hardware counters, counting or sampling */
    /* Swept on the CPUs where programs start, while we have hardware to lend. May be NULL. */
    struct sampler *execs;
    bool excludes_guests;
    unsigned sweeps;
    int64_t suspended_ns;
};

/* Opens nothing yet. The arguments must outlive the collector set. Returns 0 or -ENOMEM. */
int collector_set_init(struct collector_set *set, const struct config *config,
                       const struct platform *platform, const struct reader_owner *host);
/*
 * Closes what `config` does not want as it is, and hands the last readings of such counters to
 * `sink`. The next sweep opens the rest. Returns 0, or -ENOMEM and changes nothing.
 */
int collector_set_reconfigure(struct collector_set *set, const struct config *config,
                              struct instant now, const struct reading_sink *sink);
/* Call it once a second. Fills in the status of the collectors that measure. */
void collector_set_sweep(struct collector_set *set, const struct topology *topology,
                         struct instant now, struct status *status);
/* Hands over what the counters have read since the last call. */
void collector_set_report(struct collector_set *set, const struct reading_sink *sink);
/* Closes every event, after a last reading. A later sweep starts afresh. */
void collector_set_detach(struct collector_set *set, struct instant now);
/* Releases every reader to its host. Takes a zeroed collector set. */
void collector_set_free(struct collector_set *set, struct instant now);
