/* For how long a sampler really sampled. Unlike the counts by node, no selection removes it. */
#pragma once

#include "collectors/api/sampler.h"

struct sampled_time {
    uint64_t wanted_ns;  /* of the windows in which it was configured */
    uint64_t sampled_ns; /* of that, the mean over its CPUs of the time in which it ran */
    uint64_t samples, lost;
    double events, period_squares; /* only of a recording whose period varies */
};

/* One sampler's part of one window. */
struct window_coverage {
    uint64_t duration_ns;
    struct sampler_cpus cpus; /* a replay wants none */
    bool measures_run_time;
    uint64_t running_ns, samples, lost; /* over all its CPUs */
};

struct sampled_time sampled_time_of(const struct window_coverage *window);
void sampled_time_add(struct sampled_time *sum, const struct sampled_time *part);
/* How many samples tell as much as one would with a fixed period (Kish). At least 1. */
double sampled_time_unevenness(const struct sampled_time *time);
