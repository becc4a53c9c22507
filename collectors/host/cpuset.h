/* Sets of CPU numbers, and the kernel's two ways of writing them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Eight times the most that Linux can be built for. It bounds what a bad list can cost. */
#define CPUSET_LIMIT 65536U

struct cpuset {
    uint64_t words[CPUSET_LIMIT / 64];
};

#define cpuset_foreach(cpu, set)                                                                   \
    for (uint32_t cpu = cpuset_next(set, 0); (cpu) < CPUSET_LIMIT;                                 \
         (cpu) = cpuset_next(set, (cpu) + 1))

static inline bool cpuset_has(const struct cpuset *set, uint32_t cpu)
{
    return cpu < CPUSET_LIMIT && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

/* Adds "0-3,8" to the set. False if it is no such list; an empty one is valid. */
bool cpuset_add_list(struct cpuset *set, const char *text);
/* Adds "ff,0000000f", highest word first. */
bool cpuset_add_mask(struct cpuset *set, const char *text);
void cpuset_print(const struct cpuset *set, FILE *out);

/* `cpu` must be below CPUSET_LIMIT. */
void cpuset_add(struct cpuset *set, uint32_t cpu);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);
void cpuset_subtract(struct cpuset *set, const struct cpuset *other);
uint32_t cpuset_count(const struct cpuset *set);
/* The lowest member that is at least `from`, or CPUSET_LIMIT. */
uint32_t cpuset_next(const struct cpuset *set, uint32_t from);
/* One more than the highest member, or 0. */
uint32_t cpuset_end(const struct cpuset *set);
