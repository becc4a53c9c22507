/*
 * The worst DRAM traffic of the last minute, for one node: the burst that a scrape averages away.
 * Each window is judged with as few of those before it as give enough samples.
 */
#pragma once

#include "agent/model/histogram.h"

#define PEAK_SECONDS 60
/* With fewer samples, the error passes a fifth, and the worst stretch is only noise. */
#define PEAK_MIN_SAMPLES 30

/* Each is 0 if no stretch counts. */
struct peak {
    double loads_per_second;
    double latency_cycles;
};

struct dram_window {
    int64_t start_ns;
    int64_t sampled_before_ns; /* of the node's windows so far; a pause does not add to it */
    double samples, loads, timed_loads, cycles;
};

struct peaks {
    struct dram_window latest[PEAK_MIN_SAMPLES]; /* a ring, of those that have DRAM samples */
    size_t window_count;
    int64_t sampled_ns;
    struct {
        int64_t second;
        struct peak peak;
    } by_second[PEAK_SECONDS + 1];
};

/* `row` is a node's row of the window that ended at the monotonic time `end_ns`. */
void peaks_note(struct peaks *peaks, const count_t *row, int64_t end_ns, int64_t duration_ns);
struct peak peaks_worst(const struct peaks *peaks, int64_t now_ns);
