/* The uncore events of each processor, as data. */
#pragma once

#include "collectors/api/reading.h"
#include "collectors/host/cpu_model.h"

enum uncore_part {
    ON_ZEN2_OR_3 = 1 << 0,
    ON_ZEN4 = 1 << 1,
    ON_ZEN5 = 1 << 2,
    ON_ZEN6 = 1 << 3,
    ON_INTEL = 1 << 4,
    ON_XEON6 = 1 << 5,
};

/* The data fabric numbers its channels and links this far apart. */
#define UNCORE_EVENT_STEP 64
#define UNCORE_MAX_FLOWS 4

struct uncore_flow {
    const char *direction;
    const char *terms;
};

/* One way to measure one kind of traffic. It serves only if the machine has all of its events. */
struct uncore_recipe {
    const struct reading_type *type;
    unsigned parts; /* of enum uncore_part */
    const char *pmu;
    uint32_t bytes, counts;
    struct uncore_flow flows[UNCORE_MAX_FLOWS + 1];
    /* If `units` is not 0, each flow is opened once for each, with its own `event` term. */
    uint32_t first_event, units;
};

/* The best first. */
extern const struct uncore_recipe uncore_recipes[];
extern const size_t uncore_recipe_count;

/* Bits of enum uncore_part; 0 for a processor that the table lacks. */
unsigned uncore_part_of(const struct cpu_model *cpu);
