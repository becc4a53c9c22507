#include "agent/model/sampled_time.h"

#include "agent/model/histogram.h"
#include <math.h>

/* Run times are read once a second, which is too coarse for a shorter window. */
#define LEAST_TIMED_WINDOW_NS (5 * NS_PER_SECOND)

static uint64_t time_sampled(const struct window_coverage *window)
{
    const struct sampler_cpus *cpus = &window->cpus;

    if (cpus->wanted && window->measures_run_time && window->duration_ns >= LEAST_TIMED_WINDOW_NS)
        return window->running_ns / cpus->wanted;
    /* Its CPUs are counted at the window's end, when it may just have let them go. */
    if (!cpus->wanted || (!cpus->attached && window->samples))
        return window->duration_ns;
    return count_narrow((count_t)window->duration_ns * cpus->attached / cpus->wanted);
}

struct sampled_time sampled_time_of(const struct window_coverage *window)
{
    uint64_t sampled_ns = time_sampled(window);

    return (struct sampled_time){
        window->duration_ns, sampled_ns < window->duration_ns ? sampled_ns : window->duration_ns,
        .samples = window->samples, .lost = window->lost};
}

void sampled_time_add(struct sampled_time *sum, const struct sampled_time *part)
{
    sum->wanted_ns += part->wanted_ns;
    sum->sampled_ns += part->sampled_ns;
    sum->samples += part->samples;
    sum->lost += part->lost;
    sum->events += part->events;
    sum->period_squares += part->period_squares;
}

double sampled_time_unevenness(const struct sampled_time *time)
{
    return time->events > 0 ? fmax(1, (double)time->samples * time->period_squares /
                                          (time->events * time->events))
                            : 1;
}
