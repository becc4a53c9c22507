/* The worst DRAM window of the last minute, for one node: the burst that a scrape averages away. */
#pragma once

#include "agent/core/histogram.h"

#define PEAK_SECONDS 60
/* With fewer samples, a window's error is near a fifth, and the worst one is only noise. */
#define PEAK_MIN_SAMPLES 30

/* Each is 0 if no window counts. */
struct peak {
    double loads_per_second;
    double latency_cycles;
};

struct peaks {
    struct {
        int64_t second;
        struct peak peak;
    } by_second[PEAK_SECONDS + 1];
};

/* `row` is a node's row of the window that ended at the monotonic time `end_ns`. */
void peaks_note(struct peaks *peaks, const count_t *row, int64_t end_ns, int64_t duration_ns);
struct peak peaks_worst(const struct peaks *peaks, int64_t now_ns);
