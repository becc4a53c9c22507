/* A PMU that multiplexes as the kernel does, and a collector on it. It wraps read and close. */
#pragma once

#include "agent/model/readings.h"
#include "collectors/counters/events.h"

#define MAX_FDS 512
#define CPUS 4
#define PER_SECOND 1000

struct modelled_pmu {
    struct fake_event {
        bool is_open, is_dead;
        int leader;
        struct perf_request request;
        struct count count;
    } events[MAX_FDS];
    unsigned counters, taken; /* on each CPU; some may be pinned by others */
    unsigned reads;
    bool lost_hardware;

    struct platform platform;
    struct topology *topology;
    struct counters collector;
    struct readings readings;
    bool holds_hardware;
    int64_t now_ns;
    struct cpuset wanted;
    const struct cpu_busy *busy;
    const struct health *core_pause;
};

extern struct modelled_pmu pmu;

unsigned pmu_group_size(int leader);
void pmu_run_a_second(void);
void pmu_take_reading(void *readings, const struct reading_key *key,
                      const struct reading_value *value);
void pmu_sweep(const struct health *pause);
void pmu_run_seconds(unsigned seconds);
void pmu_begin(unsigned counters, char *const *names, size_t count);
void pmu_end(void);
const struct reading_total *pmu_total(const char *name, int32_t node);
void pmu_assert_health(enum health_state state, const char *reason);
unsigned pmu_open_count(bool is_hardware);
