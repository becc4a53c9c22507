#include "collectors/perf/event_generic.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "collectors/api/sample.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

const struct generic_event generic_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
};

const size_t generic_event_count = ARRAY_LENGTH(generic_events);

/* In the order of enum perf_hw_cache_id. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
/* Each op of enum perf_hw_cache_op_id, with its accesses and then its misses. */
static const char *const outcomes[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};

#define CACHE_EVENT_COUNT (ARRAY_LENGTH(caches) * ARRAY_LENGTH(outcomes))

/* Returns its config. */
static uint64_t name_cache_event(size_t index, char name[NEAREST_WORD_SIZE])
{
    size_t cache = index / ARRAY_LENGTH(outcomes), outcome = index % ARRAY_LENGTH(outcomes);

    snprintf(name, NEAREST_WORD_SIZE, "%s-%s", caches[cache], outcomes[outcome]);
    return cache | (outcome / 2) << 8 | (outcome % 2) << 16;
}

bool generic_event_find(const char *name, struct perf_request *request)
{
    char cache_name[NEAREST_WORD_SIZE];

    for (size_t i = 0; i < generic_event_count; i++) {
        const struct generic_event *event = &generic_events[i];

        if (strcasecmp(name, event->name) == 0 ||
            (event->other_name && strcasecmp(name, event->other_name) == 0)) {
            request->type = event->type;
            request->config = event->config;
            return true;
        }
    }
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        uint64_t config = name_cache_event(i, cache_name);

        if (strcasecmp(name, cache_name) == 0) {
            request->type = PERF_TYPE_HW_CACHE;
            request->config = config;
            return true;
        }
    }
    return false;
}

void generic_event_offer_names(struct nearest *nearest)
{
    char cache_name[NEAREST_WORD_SIZE];

    for (size_t i = 0; i < generic_event_count; i++) {
        const struct generic_event *event = &generic_events[i];

        nearest_offer(nearest, event->name, strlen(event->name));
        if (event->other_name)
            nearest_offer(nearest, event->other_name, strlen(event->other_name));
    }
    for (size_t i = 0; i < CACHE_EVENT_COUNT; i++) {
        name_cache_event(i, cache_name);
        nearest_offer(nearest, cache_name, strlen(cache_name));
    }
}

bool request_is_clock(const struct perf_request *request)
{
    return request->type == PERF_TYPE_SOFTWARE && request->config <= PERF_COUNT_SW_TASK_CLOCK;
}
