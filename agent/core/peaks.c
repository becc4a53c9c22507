#include "agent/core/peaks.h"

#include <math.h>

#include "agent/core/tally.h"

static struct peak worse(struct peak a, struct peak b)
{
    return (struct peak){fmax(a.loads_per_second, b.loads_per_second),
                         fmax(a.latency_cycles, b.latency_cycles)};
}

void peaks_note(struct peaks *peaks, const count_t *row, int64_t end_ns, int64_t duration_ns)
{
    count_t samples = 0, loads = 0, timed_loads = 0, cycles = 0;

    for (unsigned source = SOURCE_LOCAL_DRAM; source <= SOURCE_REMOTE_DRAM; source++) {
        samples += row[memory_cell(CELL_MEMORY_SAMPLES, OP_LOAD, source)];
        loads += row[memory_cell(CELL_MEMORY_OPS, OP_LOAD, source)];
        timed_loads += histogram_count(row + latency_cell(source));
        cycles += row[latency_cell(source) + HISTOGRAM_SUM];
    }
    if (samples < PEAK_MIN_SAMPLES || duration_ns <= 0)
        return;

    int64_t second = end_ns / NS_PER_SECOND;
    size_t slot = (size_t)second % ARRAY_LENGTH(peaks->by_second);
    struct peak peak = {(double)loads * NS_PER_SECOND / (double)duration_ns,
                        timed_loads ? (double)cycles / (double)timed_loads : 0};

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
