/* The most that a fix could save, with its sampling error. */
#pragma once

#include "agent/model/topk_parts.h"

#define FINDING_LEAST_SAMPLES 30
#define FINDING_LEAST_SHARE 0.05

/* Load and TLB cycles, and the sum of the squares of their samples' weights. */
struct cost {
    double cycles, squares;
    double walk_squares; /* of those, the page walks' */
};

/* A zeroed one is nothing. */
struct saving {
    double samples, cycles;
    double squares, products; /* of each sample's saving: with itself, and with its weight */
    double variance;          /* that comes from what the samples are held against */
};

/* Those loads would each take `latency` cycles. */
void saving_add(struct saving *saving, const struct topk_part *loads, double latency);
/* Those loads would each take `extra` cycles more. */
void saving_lose(struct saving *saving, const struct topk_part *loads, double extra);

/* Of its share of the cost: half of a 95% interval. */
double saving_margin(const struct saving *saving, const struct cost *cost);
/* Whether it has the samples and the size that a finding needs. */
bool saving_is_certain(const struct saving *saving, const struct cost *cost);
/* The least share that would be certain, if its samples were as costly as the others. Or NaN. */
double saving_least_visible(const struct cost *cost);

struct latency {
    double mean, variance; /* the second is of the mean */
};

struct latency latency_of_loads(const struct topk_part *loads);
