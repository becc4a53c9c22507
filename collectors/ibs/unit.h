/* How one of the two IBS units is set up, and what its samples can then tell. */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/base/health.h"
#include "collectors/ibs/decode.h"

struct ibs_settings {
    enum ibs_unit unit;
    uint64_t period;
    bool count_cycles; /* op only: cycles, not dispatched ops */
    bool l3_miss_only;
    uint32_t min_load_latency; /* op only; 0 is off */
};

/* "ibs_op" or "ibs_fetch". */
const char *ibs_unit_name(enum ibs_unit unit);

/* All but the period, from a control register, or from an event's config and config1. */
struct ibs_settings ibs_settings_of(enum ibs_unit unit, uint64_t ctl, uint64_t config1);

struct sampler_info ibs_sampler_info(const struct ibs_settings *settings,
                                     const struct ibs_quirks *quirks, uint32_t caps);

/* For `slowest_rate` in struct source. */
uint64_t ibs_slowest_rate(const struct ibs_settings *settings);

/* Why we do not sample a CPU from before Zen. */
struct health ibs_too_old(const struct cpu_model *cpu);
