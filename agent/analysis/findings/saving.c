#include "agent/analysis/findings/saving.h"

#include <math.h>

#include "agent/analysis/statistics.h"

static double period_of(const struct topk_part *loads)
{
    return loads->samples ? loads->ops / (double)loads->samples : 0;
}

void saving_add(struct saving *saving, const struct topk_part *loads, double latency)
{
    double kept = latency * period_of(loads); /* of each sample's weight */

    saving->samples += (double)loads->samples;
    saving->cycles += loads->weight - latency * loads->ops;
    saving->squares += loads->squares - 2 * kept * loads->weight + kept * latency * loads->ops;
    saving->products += loads->squares - kept * loads->weight;
}

void saving_lose(struct saving *saving, const struct topk_part *loads, double extra)
{
    double lost = extra * period_of(loads);

    saving->cycles -= extra * loads->ops;
    saving->squares += lost * extra * loads->ops;
    saving->products -= lost * loads->weight;
}

double saving_margin(const struct saving *saving, const struct cost *cost)
{
    double share = saving->cycles / cost->cycles;
    double residual =
        saving->squares - 2 * share * saving->products + share * share * cost->squares;

    return Z_95 * sqrt(fmax(0, residual) + saving->variance) / cost->cycles;
}

bool saving_is_certain(const struct saving *saving, const struct cost *cost)
{
    return saving->samples >= FINDING_LEAST_SAMPLES && cost->cycles > 0 &&
           saving->cycles / cost->cycles - saving_margin(saving, cost) >= FINDING_LEAST_SHARE;
}

double saving_least_visible(const struct cost *cost)
{
    double samples = cost->squares > 0 ? cost->cycles * cost->cycles / cost->squares : 0;

    for (int percent = (int)(100 * FINDING_LEAST_SHARE); percent < 100; percent++) {
        double share = percent / 100.0;

        if (share * samples >= FINDING_LEAST_SAMPLES &&
            share - Z_95 * sqrt(share * (1 - share) / samples) >= FINDING_LEAST_SHARE)
            return share;
    }
    return NAN;
}

struct latency latency_of_loads(const struct topk_part *loads)
{
    if (!loads->samples || loads->ops <= 0)
        return (struct latency){NAN, NAN};
    return (struct latency){
        loads->weight / loads->ops,
        fmax(0, loads->squares - loads->weight * loads->weight / (double)loads->samples) /
            (loads->ops * loads->ops)};
}
