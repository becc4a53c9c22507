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

enum roster_rule {
    RUN_ALWAYS,
    RUN_WITHOUT_IBS,
    RUN_IF_PREVIOUS_UNSUPPORTED
};

struct roster_entry {
    enum collector collector;
    enum roster_rule rule;
    char *recipe; /* equal for two entries that would open the same */
    bool active;
    bool is_on_core; /* it takes one of the cores' hardware counters */
    struct perf_source perf;
    struct driver_source driver; /* only for IBS */
    struct sampler sampler;
};

struct roster {
    const struct config *config;
    const struct platform *platform;
    const struct tap_host *host;
    struct roster_entry **entries;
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

/* Opens nothing yet. The arguments must outlive the roster. Returns 0 or -ENOMEM. */
int roster_init(struct roster *roster, const struct config *config, const struct platform *platform,
                const struct tap_host *host);
/*
 * Closes what `config` does not want as it is, and hands the last readings of such counters to
 * `sink`. The next sweep opens the rest. Returns 0, or -ENOMEM and changes nothing.
 */
int roster_reconfigure(struct roster *roster, const struct config *config, struct instant now,
                       const struct meter_sink *sink);
/* Call it once a second. Fills in the status of the collectors that measure. */
void roster_sweep(struct roster *roster, const struct topology *topology, struct instant now,
                  struct status *status);
/* Hands over what the counters have read since the last call. */
void roster_report(struct roster *roster, const struct meter_sink *sink);
/* Closes every event, after a last reading. A later sweep starts afresh. */
void roster_detach(struct roster *roster, struct instant now);
/* Releases every tap to its host. Takes a zeroed roster. */
void roster_free(struct roster *roster, struct instant now);
