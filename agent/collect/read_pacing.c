#include "agent/collect/read_pacing.h"

/* Timers and housekeeping take less than this part of an idle CPU's time. */
#define IDLE_BELOW_ONE_IN 50

void read_pacing_judge(struct read_pacing *pacing, const struct cpu_busy *before,
                       const struct cpu_busy *now, int64_t elapsed_ns)
{
    pacing->idle = (struct cpuset){0};
    for (uint32_t cpu = 0; cpu < now->count; cpu++) {
        uint64_t then_ns, now_ns;

        if (cpu_busy_get(before, cpu, &then_ns) && cpu_busy_get(now, cpu, &now_ns) &&
            now_ns - then_ns < (uint64_t)elapsed_ns / IDLE_BELOW_ONE_IN)
            cpuset_add(&pacing->idle, cpu);
    }
}

void read_pacing_next(struct read_pacing *pacing, struct cpuset *resting)
{
    *resting = (struct cpuset){0};
    pacing->sweeps++;
    cpuset_foreach (cpu, &pacing->idle)
        if ((cpu + pacing->sweeps) % IDLE_READ_EVERY_SWEEPS)
            cpuset_add(resting, cpu);
}
