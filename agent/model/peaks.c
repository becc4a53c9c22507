#include "agent/model/peaks.h"

#include <math.h>

#include "agent/model/node_counts.h"

static struct peak worse(struct peak a, struct peak b)
{
    return (struct peak){fmax(a.loads_per_second, b.loads_per_second),
                         fmax(a.latency_cycles, b.latency_cycles)};
}

/* Extends a window backwards until it has enough samples, but not beyond `earliest_ns`. */
static void extend(struct dram_window *stretch, const struct peaks *peaks, int64_t earliest_ns)
{
    for (size_t i = peaks->window_count; i > 0 && stretch->samples < PEAK_MIN_SAMPLES; i--) {
        const struct dram_window *earlier = &peaks->latest[(i - 1) % PEAK_MIN_SAMPLES];

        if (earlier->start_ns < earliest_ns)
            return;
        stretch->sampled_before_ns = earlier->sampled_before_ns;
        stretch->samples += earlier->samples;
        stretch->loads += earlier->loads;
        stretch->timed_loads += earlier->timed_loads;
        stretch->cycles += earlier->cycles;
    }
}

void peaks_note(struct peaks *peaks, const count_t *row, int64_t end_ns, int64_t duration_ns)
{
    struct dram_loads dram = node_counts_dram(row);
    struct dram_window window = {end_ns - duration_ns, peaks->sampled_ns, dram.samples,
                                 dram.loads,           dram.timed_loads,  dram.cycles};

    peaks->sampled_ns += duration_ns;
    if (window.samples < 1 || duration_ns <= 0)
        return;

    struct dram_window stretch = window;

    extend(&stretch, peaks, end_ns - PEAK_SECONDS * NS_PER_SECOND);
    peaks->latest[peaks->window_count++ % PEAK_MIN_SAMPLES] = window;
    if (stretch.samples < PEAK_MIN_SAMPLES)
        return;

    int64_t second = end_ns / NS_PER_SECOND;
    size_t slot = (size_t)second % ARRAY_LENGTH(peaks->by_second);
    struct peak peak = {stretch.loads * NS_PER_SECOND /
                            (double)(peaks->sampled_ns - stretch.sampled_before_ns),
                        stretch.timed_loads > 0 ? stretch.cycles / stretch.timed_loads : 0};

    if (peaks->by_second[slot].second == second)
        peak = worse(peak, peaks->by_second[slot].peak);
    peaks->by_second[slot].second = second;
    peaks->by_second[slot].peak = peak;
}

struct peak peaks_worst(const struct peaks *peaks, int64_t now_ns)
{
    struct peak worst = {0};

    for (size_t slot = 0; slot < ARRAY_LENGTH(peaks->by_second); slot++)
        if (now_ns / NS_PER_SECOND - peaks->by_second[slot].second <= PEAK_SECONDS)
            worst = worse(worst, peaks->by_second[slot].peak);
    return worst;
}
