/* Runs every collector of the table, and tells them what they share. One thread only. */
#pragma once

#include "agent/base/clock.h"
#include "agent/model/status.h"
#include "config/config.h"

struct collector_set;

/* Why hardware is lent to another program. Each applies if its state is HEALTH_PAUSED. */
struct pauses {
    struct health all, exclusive, core; /* as in struct collector_sweep */
};

/* Opens nothing yet. The arguments must outlive it. NULL if there is no memory. */
struct collector_set *collector_set_new(const struct config *config,
                                        const struct platform *platform,
                                        const struct reader_owner *owner, struct instant now);

/*
 * Closes what `config` does not want as it is, and hands its last readings to `sink`. The next
 * sweep opens the rest. False, with the old configuration in force, if there is no memory.
 */
bool collector_set_reconfigure(struct collector_set *set, const struct config *config,
                               struct instant now, const struct reading_sink *sink);

/*
 * Call it once a second. It adds each collector to `status`. `execs` may be NULL. It is swept on
 * the CPUs where programs start, while there is hardware to lend.
 */
void collector_set_sweep(struct collector_set *set, const struct topology *topology,
                         const struct pauses *pauses, struct sampler *execs, struct instant now,
                         struct status *status);
/* As of the last sweep. */
bool collector_set_holds_hardware(const struct collector_set *set);

/* These three call each collector's function of that name. */
void collector_set_report(struct collector_set *set, const struct reading_sink *sink);
void collector_set_visit_samplers(const struct collector_set *set, sampler_visitor *visit,
                                  void *context);
void collector_set_detach(struct collector_set *set, struct instant now);
/* For the collector of this index in the table. */
void collector_set_add_needs(const struct collector_set *set, size_t index,
                             struct collector_needs *needs);

/* Releases every reader to its owner. Takes NULL. */
void collector_set_free(struct collector_set *set, struct instant now);
