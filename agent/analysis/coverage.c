#include "agent/analysis/coverage.h"

#include <math.h>

#include "agent/base/clock.h"
#include "agent/base/figures.h"

#define LEAST_WARNED_SHARE 0.01
#define LEAST_WARNED_NS 1e9

/* Several hosts have more time than their span. */
static double span_of(const struct sampler_summary *sampler)
{
    return fmax((double)sampler->end_wall_ns - (double)sampler->start_wall_ns,
                (double)sampler->time.wanted_ns);
}

static double lost_share(const struct sampled_time *time)
{
    return time->lost ? (double)time->lost / ((double)time->lost + (double)time->samples) : 0;
}

double coverage_of(const struct sampler_summary *sampler)
{
    if (!sampler)
        return 0;

    const struct sampled_time *time = &sampler->time;

    return (time->wanted_ns ? fmin(1, (double)time->sampled_ns / span_of(sampler)) : 1) *
           (1 - lost_share(time));
}

static bool matters(double missing_ns, double span_ns)
{
    return missing_ns >= LEAST_WARNED_NS && missing_ns >= LEAST_WARNED_SHARE * span_ns;
}

bool coverage_explain(const struct sampler_summary *sampler, struct notes *notes)
{
    if (!sampler)
        return true;

    const struct sampled_time *time = &sampler->time;
    double span_ns = span_of(sampler), absent_ns = span_ns - (double)time->wanted_ns;
    double paused_ns = (double)time->wanted_ns - (double)time->sampled_ns;

    return (!time->wanted_ns || !matters(absent_ns, span_ns) ||
            notes_warn(notes,
                       "Nothing is held for %s of this time, as when the agent was not running.",
                       figure_duration(absent_ns).text)) &&
           (!matters(paused_ns, span_ns) ||
            notes_warn(notes, "For %s of this time, sampling was paused or could not use its CPUs.",
                       figure_duration(paused_ns).text)) &&
           (lost_share(time) < LEAST_WARNED_SHARE ||
            notes_warn(
                notes,
                "The kernel had no room for %s of the samples, and no figure is scaled for that.",
                figure_percent(lost_share(time)).text));
}

bool coverage_explain_others(const struct summary *summary, const struct sampler_summary *sampler,
                             struct notes *notes)
{
    bool is_said = true;

    for (size_t i = 0; sampler && i < summary->sampler_count; i++) {
        const struct sampler_summary *other = &summary->samplers[i];
        double beyond_ns = fmax(0, (double)sampler->start_wall_ns - (double)other->start_wall_ns) +
                           fmax(0, (double)other->end_wall_ns - (double)sampler->end_wall_ns);

        if (other->end_wall_ns && other->rankings.total > 0 && matters(beyond_ns, span_of(sampler)))
            is_said &= notes_warn(
                notes, "The sampler %s ran from %s. Its units differ, so ask for it by name.",
                other->info.name, clock_span(other->start_wall_ns, other->end_wall_ns).text);
    }
    return is_said;
}
