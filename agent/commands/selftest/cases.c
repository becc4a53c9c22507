#include "agent/commands/selftest/cases.h"

#include <math.h>
#include <stdio.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

/* The sampler starts its clock at the L1 miss, and ours also holds the L1 look-up. */
#define LATENCY_FACTOR 1.5
#define LATENCY_SLACK_CYCLES 10
#define LEAST_NODE_SHARE 0.8

/* Within a socket, whether another node counts as remote differs between CPUs. */
static uint32_t sources_of(const struct topology *topology, uint16_t home, uint16_t node)
{
    switch (topology_locality(topology, home, node)) {
    case LOCALITY_LOCAL:
        return BIT(SOURCE_LOCAL_DRAM);
    case LOCALITY_CROSS_SOCKET:
        return BIT(SOURCE_REMOTE_DRAM);
    default:
        return SOURCES_DRAM | (topology->nodes[node].cpu_count ? 0 : SOURCES_FAR_MEMORY);
    }
}

static struct test_case memory_case(const struct topology *topology, uint16_t home, uint16_t node,
                                    uint64_t cache_bytes)
{
    /* A quarter of it may stay in the cache. */
    struct test_case test = {"local_dram", 4 * cache_bytes < 64 * MIB ? 64 * MIB : 4 * cache_bytes,
                             node, sources_of(topology, home, node), .least_share = 0.6};

    if (node != home)
        snprintf(test.name, sizeof(test.name), "node%d", topology->nodes[node].id);
    if (topology->nodes[node].free_bytes < 2 * test.bytes)
        test.skipped = "too little free memory";
    return test;
}

size_t cases_plan(struct test_case *cases, const struct topology *topology, uint16_t home,
                  uint64_t cache_bytes, bool sees_fast_loads)
{
    const char *skipped = sees_fast_loads ? NULL : "below the sampler's threshold";
    uint16_t nearest = home;
    size_t count = 2;

    if (topology->nodes[home].has_memory)
        cases[count++] = memory_case(topology, home, home, cache_bytes);
    for (uint16_t node = 1; node < topology->node_count; node++)
        if (node != home && topology->nodes[node].has_memory)
            cases[count++] = memory_case(topology, home, node, cache_bytes);
    if (count > 2)
        nearest = cases[2].node;
    cases[0] = (struct test_case){"l1", 8 * KIB, nearest, BIT(SOURCE_L1), 0.8, .skipped = skipped};
    cases[1] = (struct test_case){"l2",    192 * KIB,
                                  nearest, BIT(SOURCE_L2) | BIT(SOURCE_MISS_BUFFER),
                                  0.6,     .skipped = skipped};
    return count;
}

void case_take(struct test_case *test, const struct topology *topology,
               const struct sample *samples, size_t count)
{
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        if (sample->op != OP_LOAD || sample->mode == MODE_KERNEL)
            continue;
        test->loads++;
        test->by_source[sample->source]++;
        if (sample->has_latency)
            histogram_add(test->latency, sample->latency_cycles + sample->tlb_refill_cycles, 1);
        if (BIT(sample->source) & SOURCES_MEMORY) {
            test->from_memory++;
            test->on_node +=
                memory_map_node(&topology->memory, sample->physical_address) == test->node;
        }
    }
}

bool case_is_in_memory(const struct test_case *test)
{
    return test->sources & SOURCES_DRAM;
}

enum memory_source case_commonest_source(const struct test_case *test)
{
    unsigned best = SOURCE_UNKNOWN;

    for (unsigned source = 0; source < SOURCE_COUNT; source++)
        if (test->by_source[source] > test->by_source[best])
            best = source;
    return best;
}

double case_source_share(const struct test_case *test)
{
    uint64_t expected = 0;

    for (unsigned source = 0; source < SOURCE_COUNT; source++)
        expected += test->sources & BIT(source) ? test->by_source[source] : 0;
    return test->loads ? (double)expected / (double)test->loads : NAN;
}

double case_node_share(const struct test_case *test)
{
    return case_is_in_memory(test) && test->from_memory
               ? (double)test->on_node / (double)test->from_memory
               : NAN;
}

/* IBS does not time L1 hits. */
double case_sampled_cycles(const struct test_case *test)
{
    return test->sources == BIT(SOURCE_L1) ? NAN : histogram_quantile(test->latency, 0.5);
}

const char *case_fault(const struct test_case *test)
{
    double sampled = case_sampled_cycles(test);

    if (test->skipped)
        return NULL;
    if (test->loads < CASE_LEAST_LOADS)
        return "too few samples";
    if (case_source_share(test) < test->least_share)
        return "wrong source";
    if (case_node_share(test) < LEAST_NODE_SHARE)
        return "wrong node";
    if (test->sources != BIT(SOURCE_L1) &&
        !(sampled <= test->clock_cycles * LATENCY_FACTOR + LATENCY_SLACK_CYCLES &&
          sampled >= test->clock_cycles / LATENCY_FACTOR - LATENCY_SLACK_CYCLES))
        return "wrong latency";
    return NULL;
}
